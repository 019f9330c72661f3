//! How grants are grouped for people, and the sentences that every format shares.

use foldhash::HashMap;

use crate::cedar::analysis::questions::access::Grants;
use crate::cedar::analysis::questions::access::axes::Selection;
use crate::cedar::analysis::questions::access::survey::{Basis, Grant};
use crate::cedar::analysis::questions::residual::Reason;
use crate::report::privacy::Privacy;
use crate::report::words::{Quote, counted};
use crate::workspace::questions::access::Listing;

/// The grants, under a heading for each principal or for each resource.
#[derive(Debug)]
pub(super) struct Layout<'a> {
    pub(super) words: Words,
    pub(super) sections: Vec<Section<'a>>,
    /// Those that would be a heading, but have no grant.
    pub(super) without: Vec<&'a str>,
}

/// The words that depend on whether the headings are principals or resources.
#[derive(Clone, Copy, Debug)]
pub(super) struct Words {
    pub(super) heading: &'static str,
    /// What is listed under a heading.
    pub(super) entity: &'static str,
    pub(super) preposition: &'static str,
    without: &'static str,
}

const BY_PRINCIPAL: Words =
    Words { heading: "Principal", entity: "Resource", preposition: "on", without: "No access" };
const BY_RESOURCE: Words = Words {
    heading: "Resource",
    entity: "Principal",
    preposition: "by",
    without: "Open to nobody",
};

/// The grants of one principal, or on one resource.
#[derive(Debug)]
pub(super) struct Section<'a> {
    pub(super) name: &'a str,
    pub(super) count: Count,
    /// Those that always hold come first.
    pub(super) blocks: Vec<Block<'a>>,
}

/// Each of some actions with each of some entities, all granted for one reason.
#[derive(Debug)]
pub(super) struct Block<'a> {
    pub(super) basis: &'a Basis,
    pub(super) actions: Vec<&'a str>,
    pub(super) entities: Vec<&'a str>,
}

/// A number of grants.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Count {
    pub(super) always: usize,
    pub(super) conditional: usize,
}

impl<'a> Layout<'a> {
    /// The headings are resources if the user selected some resources and no principal.
    pub(super) fn new(grants: &'a Grants, selection: &Selection) -> Self {
        let asks_who = selection.principals.is_empty() && !selection.resources.is_empty();
        let names = if asks_who { &grants.resources } else { &grants.principals };
        let mut under: Vec<Vec<&Grant>> = vec![Vec::new(); names.len()];
        for grant in &grants.all {
            under[if asks_who { grant.resource } else { grant.principal }].push(grant);
        }
        let (mut sections, mut without) = (Vec::new(), Vec::new());
        for (name, own) in names.iter().zip(under) {
            if own.is_empty() {
                without.push(name.as_str());
            } else {
                let count = Count::of(own.iter().copied());
                sections.push(Section { name, count, blocks: blocks(grants, own, asks_who) });
            }
        }
        Self { words: if asks_who { BY_RESOURCE } else { BY_PRINCIPAL }, sections, without }
    }

    /// The heading of the entities that have no grant.
    pub(super) fn without_heading(&self) -> String {
        let count = counted(self.without.len(), &self.words.heading.to_lowercase());
        format!("{}: {count}", self.words.without)
    }
}

fn blocks<'a>(grants: &'a Grants, mut own: Vec<&'a Grant>, asks_who: bool) -> Vec<Block<'a>> {
    let names = if asks_who { &grants.principals } else { &grants.resources };
    let entity = |grant: &Grant| &names[if asks_who { grant.principal } else { grant.resource }];
    own.sort_by_key(|grant| (grant.principal, grant.resource, grant.action));
    let mut blocks: Vec<Block<'a>> = Vec::new();
    // Equal `Basis` values share one allocation, so they can be compared by address.
    let mut positions: HashMap<(*const Basis, Vec<&str>), usize> = HashMap::default();
    for pair in own.chunk_by(|a, b| (a.principal, a.resource) == (b.principal, b.resource)) {
        let mut each: Vec<(&Basis, Vec<&str>)> = Vec::new();
        for grant in pair {
            let action = grants.action_labels[grant.action].as_str();
            match each.iter_mut().find(|(basis, _)| std::ptr::eq(*basis, &*grant.basis)) {
                Some((_, actions)) => actions.push(action),
                None => each.push((&grant.basis, vec![action])),
            }
        }
        for (basis, actions) in each {
            let position = *positions.entry((basis, actions.clone())).or_insert(blocks.len());
            if position == blocks.len() {
                blocks.push(Block { basis, actions, entities: Vec::new() });
            }
            blocks[position].entities.push(entity(pair[0]));
        }
    }
    blocks.sort_by_key(|block| !block.basis.is_always());
    blocks
}

impl Count {
    pub(super) fn of<'g>(grants: impl IntoIterator<Item = &'g Grant>) -> Self {
        let mut count = Self::default();
        for grant in grants {
            if grant.basis.is_always() {
                count.always += 1;
            } else {
                count.conditional += 1;
            }
        }
        count
    }

    pub(super) fn describe(self) -> String {
        let total = counted(self.always + self.conditional, "grant");
        format!("{total} ({} always, {} conditional)", self.always, self.conditional)
    }
}

pub(super) fn certainty(basis: &Basis) -> &'static str {
    if basis.is_always() { "always" } else { "conditional" }
}

/// As in `forbid step-up unless { context.mfa }`.
pub(super) fn rule(reason: &Reason) -> String {
    let effect = if reason.forbids { "forbid" } else { "permit" };
    format!("{effect} {} {}", reason.policy, reason.clauses).trim_end().to_owned()
}

pub(super) fn summary(grants: &Grants) -> String {
    format!(
        "{} in {} of {}, {} and {}.",
        Count::of(&grants.all).describe(),
        counted(grants.combinations, "combination"),
        counted(grants.principals.len(), "principal"),
        counted(grants.actions.len(), "action"),
        counted(grants.resources.len(), "resource"),
    )
}

/// What the list covers and what it rests on, a sentence each.
pub(super) fn assumptions(
    listing: &Listing,
    selection: &Selection,
    privacy: Privacy,
    quote: Quote,
) -> Vec<String> {
    let list = |texts: &[String]| texts.iter().map(|it| quote(it)).collect::<Vec<_>>().join(", ");
    let mut sentences = Vec::new();
    let mut asked = Vec::new();
    for (part, written) in [
        ("principals", &selection.principals),
        ("actions", &selection.actions),
        ("resources", &selection.resources),
    ] {
        if !written.is_empty() {
            asked.push(format!("the {part} {}", list(written)));
        }
    }
    if !asked.is_empty() {
        sentences.push(format!("It covers only {}.", asked.join("; ")));
    }
    let entities = counted(listing.entity_count, "entity");
    sentences.push(match &listing.entity_files[..] {
        [] => "No entity is listed, so none has attributes or parents.".to_owned(),
        files => format!("It takes the {entities} of {} as they are, and no others.", list(files)),
    });
    sentences.extend(listing.link_count.map(|count| match count {
        0 => "Templates play no part, since the project lists no link.".to_owned(),
        _ => format!("Templates count only through the project's {}.", counted(count, "link")),
    }));
    if !listing.has_schema && selection.actions.is_empty() {
        sentences.push("With no schema, the actions are those that the project names.".into());
    }
    if listing.context.is_empty() {
        sentences
            .push("The context is unknown. What is not listed is denied in every context.".into());
    } else {
        let given = if privacy == Privacy::ShowValues {
            list(&given_context(listing, privacy))
        } else {
            let keys: Vec<String> = listing.context.iter().map(|(key, _)| key.clone()).collect();
            format!("the given {}", list(&keys))
        };
        sentences.push(format!(
            "The context has {given}. What is not listed is denied whatever else it has."
        ));
    }
    if listing.grants.all.iter().any(|grant| !grant.basis.is_always()) {
        sentences.push(
            "A conditional grant holds when one of its permits applies and none of its forbids does."
                .into(),
        );
    }
    sentences
}

/// Each key of `--context`, with its value if values are shown.
pub(super) fn given_context(listing: &Listing, privacy: Privacy) -> Vec<String> {
    let mut given = Vec::new();
    for (key, value) in &listing.context {
        given.push(match privacy.open(value) {
            Some(value) => format!("{key} = {value}"),
            None => format!("{key} as given"),
        });
    }
    given
}
