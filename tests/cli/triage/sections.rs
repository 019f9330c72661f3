//! The sections of `triage.md`, as somebody reads them in a bug tracker.

use serde_json::{Value as Json, json};

use crate::corpus::GENERATED;
use crate::faults::engine::{self, flags};
use crate::project::items;

const HARMS: [&str; 6] = [
    "wrong allow",
    "wrong deny",
    "wrong reasons or errors",
    "crash",
    "valid input refused",
    "invalid input accepted",
];

/// The language and the text of the block under a title.
fn pasted(section: &str, title: &str) -> Option<(&'static str, String)> {
    let (_, rest) = section.split_once(&format!("\n\n{title}"))?;
    if rest.starts_with(": an empty file.") {
        return Some(("cedar", String::new()));
    }
    let (label, rest) = rest.split_once(":\n\n")?;
    let (opening, rest) = rest.split_once('\n')?;
    let fence = opening.trim_end_matches(char::is_alphabetic);
    let text = rest.split_once(&format!("\n{fence}\n"))?.0;
    assert!(!text.trim().is_empty() && text.chars().all(|it| matches!(it, ' '..='~' | '\n')));
    let format = if label.contains("in JSON") { "json" } else { "cedar" };
    if label.contains("as a JSON string") {
        Some((format, serde_json::from_str(text).unwrap()))
    } else {
        Some((format, format!("{text}\n")))
    }
}

/// The message that a reader would put together from the section's files.
fn message_from_files(section: &str) -> Json {
    let file = |title| {
        pasted(section, title).map(|(format, text)| json!({ "format": format, "text": text }))
    };
    let text = |title, default: &str| pasted(section, title).map_or(default.into(), |it| it.1);
    let requests = pasted(section, "Request").map(|(_, request)| {
        let mut request: Json = request.parse().unwrap();
        request["context"] = text("Context", "{}").into();
        request
    });
    json!({
        "policies": file("Policies").unwrap_or(json!({ "format": "cedar", "text": "" })),
        "links": text("Template links", "[]").parse::<Json>().unwrap(),
        "schema": file("Schema"),
        "entities": text("Entities", "[]"),
        "requests": Json::from_iter(requests),
    })
}

#[track_caller]
fn assert_reports_each(faults: [&str; 10], out: &str) {
    let triage = GENERATED.json(&format!("corpus triage corpus {} --out {out}", flags(&faults)));
    let causes = items(&triage["causes"]);
    assert!((10..=13).contains(&causes.len()), "{triage:#}");
    assert!(
        causes.is_sorted_by_key(|cause| HARMS.iter().position(|it| cause["harm"] == *it).unwrap())
    );
    GENERATED.succeed(&format!("test {out}"));

    let page = GENERATED.read(&format!("{out}/triage.md"));
    let sections: Vec<&str> = page.split("\n## ").skip(1).collect();
    assert_eq!(sections.len(), causes.len());
    let is_wrong = |faults: &[&str], message: &Json| {
        engine::verdict(faults, message) != engine::verdict(&[], message)
    };
    for section in &sections {
        let line: Json = pasted(section, "To reproduce").unwrap().1.parse().unwrap();
        assert!(section.starts_with("The engine "), "{section}");
        assert!(is_wrong(&faults, &line), "{section}");
        assert!(is_wrong(&faults, &message_from_files(section)), "{section}");
    }
    for fault in faults {
        let is_reported = sections.iter().any(|it| is_wrong(&[fault], &message_from_files(it)));
        assert!(is_reported, "{fault} is missing from {page}");
    }
}

#[test]
#[ignore = "slow"]
fn ten_faults_together_give_a_section_each_that_reproduces_it() {
    let faults = [
        "MulWraps",
        "InIsNotTransitive",
        "DayRollsOver",
        "LikeOnBytes",
        "FailingForbidDenies",
        "AnnotationNeedsValue",
        "BlockCommentsAccepted",
        "CommentRunsPastCarriageReturn",
        "UndeclaredAttributeDropped",
        "ValidatorAllowsEmptySet",
    ];
    assert_reports_each(faults, "ten");
}
