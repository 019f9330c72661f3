import js from "@eslint/js";

const BROWSER = ["addEventListener", "clearTimeout", "document", "history", "location", "matchMedia", "performance", "scrollTo", "scrollY", "setTimeout"];

export default [
  js.configs.recommended,
  { rules: { eqeqeq: "error", "prefer-const": "error" } },
  {
    // These are joined into the page's one script.
    files: ["templates/*.js"],
    languageOptions: {
      sourceType: "script",
      globals: Object.fromEntries(BROWSER.map((name) => [name, "readonly"])),
    },
  },
];
