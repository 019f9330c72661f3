//! The most that we accept of each kind of input. `docs/limits.md` lists these for users.

pub const FILE_BYTES: u64 = 512 << 20;
pub(crate) const ARCHIVE_BYTES: u64 = 1 << 30;
pub(crate) const ARCHIVE_MEMBERS: usize = 500_000;

/// Levels of YAML, counting the root and scalars. RuleGate has the same limit.
pub(crate) const YAML_DEPTH: usize = 64;
/// Cedar's own JSON readers stop one level later.
pub(crate) const JSON_DEPTH: usize = 127;
pub(crate) const YAML_DOCUMENTS: usize = 100_000;
pub(crate) const DOCUMENT_NODES: usize = 10_000_000;
/// Items of one list or keys of one mapping, which also limits the tests and links in a file.
pub const LIST_ITEMS: usize = 500_000;
/// In a file of Cedar's format, which is read one entity at a time.
pub const ENTITIES: usize = 2_500_000;
/// Nodes that aliases add to a document; every 32 bytes of text count as one more.
pub(crate) const ALIAS_NODES: usize = 5_000_000;

pub const EXTENDS_DEPTH: usize = 32;
/// How much longer variables and a host's functions may make a file's text.
pub const BUILT_TEXT_BYTES: usize = 64 << 20;
/// CloudFormation conditions that name each other.
pub const CONDITION_DEPTH: usize = 32;
/// Nested stacks below one CloudFormation template, and their levels.
pub const NESTED_STACKS: usize = 500;
pub const NESTED_STACK_DEPTH: usize = 16;
/// Names without a value that get a warning, in one file.
pub const UNKNOWN_NAMES: usize = 100;
/// Also keeps the nesting of a glob within what its matcher can compile.
pub const GLOB_BYTES: usize = 200;
pub const SELECT_BYTES: usize = 1_000;
/// The `..` of a `select`, and likewise its filters.
pub const SELECT_SEARCHES: usize = 2;
/// The commas and parentheses of a `select`.
pub const SELECT_BRANCHES: usize = 10;
/// Nodes of a document that `select` searches.
pub const SELECT_NODES: usize = 1_000_000;

/// One `.tf` file or template.
pub const HCL_BYTES: usize = 8 << 20;
pub const TERRAFORM_MODULES: usize = 1_000;
/// The resources and module calls that policies depend on, with `for_each` and `count` expanded.
pub const TERRAFORM_INSTANCES: usize = 20_000;
/// Expressions inside each other, counted through locals, modules and templates.
pub const TERRAFORM_DEPTH: usize = 500;
/// All the values that Terraform's expressions make, with 32 bytes for each step of evaluation.
pub const TERRAFORM_BYTES: usize = 128 << 20;

pub const TOOLS: usize = 10_000;
/// Nesting in a tool's JSON Schema. A gateway has the same limit for OpenAPI.
pub const TOOL_DEPTH: usize = 32;
/// The types of all tools' arguments and results, with `$ref`s written out.
pub const TOOL_TYPES: usize = 200_000;

pub const CEDAR_TOKENS: usize = 1_500_000;
pub const BRACKET_DEPTH: usize = 200;
pub const EXPRESSION_DEPTH: usize = 4_000;
pub const ATTRIBUTE_PATH: usize = 100;
/// Cedar evaluates the operand of `is … in` twice, so each nested one doubles the work.
pub const NESTED_IS: usize = 12;

pub const SCHEMA_DEPTH: usize = 200;
/// Types in a schema once its common types are written out.
pub const SCHEMA_TYPES: usize = 1_000_000;
pub const REQUEST_TYPES: usize = 50_000;

/// Pairs of an entity (or an entity type, or an action) and one of its ancestors.
pub const ANCESTOR_PAIRS: usize = 2_500_000;
pub const MATRIX_CELLS: usize = 500_000;
/// Nodes of a fixture's default context, times its tests.
pub const DEFAULT_NODES: usize = 10_000_000;
pub const ENGINE_REPLY_BYTES: u64 = 64 << 20;

/// One record of a log.
pub const RECORD_BYTES: usize = 4 << 20;
/// Requests in one record. Verified Permissions allows 30.
pub const BATCH_REQUESTS: usize = 100;
/// Combinations of principal, action and resource that `access` decides, and grants that it lists.
pub const ACCESS_COMBINATIONS: usize = 100_000_000;
pub const ACCESS_GRANTS: usize = 2_000_000;
