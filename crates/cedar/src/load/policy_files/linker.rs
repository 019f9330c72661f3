//! Gathers policies under distinct ids, and links templates.

use std::collections::HashMap as StdMap;
use std::sync::{Arc, OnceLock};

use foldhash::{HashMap, HashSet};
use precedent_base::input::{Category, Code, Diagnostic, MOST_SUGGESTIONS, Node, Problems, Span};
use precedent_base::model::Name;

use crate::engine::{Policy, Statement};
use crate::load::hosts::Link;
use crate::load::policy_text::Parsed;
use crate::official::{EntityUID, FromNormalizedStr, PolicyID, SlotId, Template};
use crate::syntax::notation::Notation;

/// The statements and policies of a project, while they are gathered.
#[derive(Debug, Default)]
pub(super) struct Linker {
    pub(super) statements: Vec<Statement>,
    pub(super) policies: Vec<Policy>,
    positions: HashMap<Name, usize>,
    /// Templates by their alternative names: the host's name for them, or their file name.
    other_names: HashMap<Name, Vec<usize>>,
    link_ids: HashSet<Name>,
}

/// A statement's id, and where it comes from.
#[derive(Debug)]
pub(super) enum Id {
    Given(Name),
    ByPosition(Name),
}

impl Linker {
    pub(super) fn add(&mut self, parsed: Parsed, id: Id, problems: &mut Problems) {
        let index = self.statements.len();
        let goes_by_position = matches!(id, Id::ByPosition(_));
        let (Id::Given(id) | Id::ByPosition(id)) = id;
        let mut fail = |message| {
            let error = Diagnostic::new(Category::Policies, Code::DuplicatePolicyId, message);
            problems.errors.push(error.quoting(&parsed.source, parsed.span.start));
        };
        if self.positions.insert(id.clone(), index).is_some() || self.link_ids.contains(&id) {
            fail(format!("another policy has the id `{id}`"));
        }
        let template = Arc::new(parsed.template.new_id(PolicyID::from_smolstr(id.clone())));
        match Template::try_as_policy(Arc::clone(&template)) {
            Ok(policy) => self.policies.push(Policy::new(index, policy)),
            Err(_) => {
                for name in parsed.host_names {
                    self.other_names.entry(name).or_default().push(index);
                }
            }
        }
        self.statements.push(Statement {
            id,
            goes_by_position,
            source: Arc::clone(&parsed.source),
            span: parsed.span,
            origin: parsed.origin,
            notation: if parsed.key.is_some() { Notation::Json } else { Notation::Cedar },
            template,
            policies: 0..0,
            outline: if parsed.round_trips { OnceLock::new() } else { OnceLock::from(None) },
        });
        for (id, values) in parsed.links {
            match self.link(index, id, values) {
                Ok(policy) => self.policies.push(policy),
                Err(why) => fail(why),
            }
        }
    }

    /// Lets links refer to a template by its file name, if it is alone in the file.
    pub(super) fn learn_file_names(&mut self) {
        let mut index = 0;
        for of_file in self.statements.chunk_by(|a, b| a.source.path == b.source.path) {
            if let [only] = of_file
                && !only.template.is_static()
            {
                let path = &only.source.path;
                for name in [path.file_stem(), path.file_name()].into_iter().flatten() {
                    self.other_names.entry(name.to_string_lossy().into()).or_default().push(index);
                }
            }
            index += of_file.len();
        }
    }

    fn link(
        &mut self,
        template: usize,
        id: PolicyID,
        values: StdMap<SlotId, EntityUID>,
    ) -> Result<Policy, String> {
        let name = id.clone().into_smolstr();
        if self.positions.contains_key(&name) || !self.link_ids.insert(name.clone()) {
            return Err(format!("another policy or link has the id `{name}`"));
        }
        let policy = Template::link(Arc::clone(&self.statements[template].template), id, values)
            .map_err(|error| error.to_string())?;
        Ok(Policy::new(template, policy))
    }

    /// The template that has this id, or else the only one that is also known by it.
    fn template(&self, name: &str, problems: &Problems) -> Result<usize, Diagnostic> {
        let by_id =
            self.positions.get(name).filter(|it| !self.statements[**it].template.is_static());
        let others = self.other_names.get(name).map_or(&[][..], Vec::as_slice);
        let error = |message| Diagnostic::new(Category::Policies, Code::UnknownPolicy, message);
        match (by_id, others) {
            (Some(index), _) => Ok(*index),
            (None, [first, rest @ ..]) if rest.iter().all(|other| other == first) => Ok(*first),
            (None, [_, ..]) => Err(error(format!("several templates are known as `{name}`"))
                .help("give the one that is meant an `@id`, and link that")),
            (None, []) => {
                let mut error = error(format!("there is no template `{name}`"));
                if problems.errors.len() <= MOST_SUGGESTIONS {
                    let templates = self.statements.iter().filter(|it| !it.template.is_static());
                    error.suggest(name, templates.map(|it| &it.id).chain(self.other_names.keys()));
                }
                Err(error)
            }
        }
    }

    /// A link in a host's file first looks for the template in that same file.
    pub(super) fn add_link(&mut self, link: Link, problems: &mut Problems) {
        let mut named = self.other_names.get(&link.template).into_iter().flatten();
        let own = named.find(|it| self.statements[**it].source.path == link.excerpt.source.path);
        let template = own.copied().map_or_else(|| self.template(&link.template, problems), Ok);
        let policy = template.and_then(|template| {
            self.link(template, PolicyID::from_smolstr(link.id), link.values)
                .map_err(|why| Diagnostic::new(Category::Policies, Code::LinkInvalid, why))
        });
        match policy {
            Ok(mut policy) => {
                policy.link = Some((link.excerpt.source, link.excerpt.span));
                self.policies.push(policy);
            }
            Err(error) => problems.errors.push(error.at(link.excerpt.place())),
        }
    }

    pub(super) fn read_links(&mut self, root: Node<'_>, problems: &mut Problems) {
        let items = problems.list(root, "a file of links").unwrap_or_default();
        let spans: Vec<Span> = items.iter().map(|item| item.span()).collect();
        self.policies.reserve(items.len());
        for (index, item) in items.into_iter().enumerate() {
            if let Some(mut policy) = self.read_link(item, problems) {
                policy.link =
                    Some((Arc::clone(&root.document.source), Span::of_item(&spans, index)));
                self.policies.push(policy);
            }
        }
    }

    fn read_link(&mut self, item: Node<'_>, problems: &mut Problems) -> Option<Policy> {
        // The Cedar CLI ignores unknown keys. A misspelt key is reported as missing.
        let fields = problems.fields_but(item, "a link", &[], |_| true)?;
        let template = problems.required_text(&fields, "template_id");
        let id = problems.required_text(&fields, "link_id");
        let args = problems.required(&fields, "args")?;
        let mut values = StdMap::new();
        for (key, value) in problems.fields(args, "`args`", &["?principal", "?resource"])?.pairs {
            let slot = if key.raw_text() == "?principal" {
                SlotId::principal()
            } else {
                SlotId::resource()
            };
            let Ok(uid) = EntityUID::from_normalized_str(problems.text(value, "a slot's value")?)
            else {
                let message = "a slot's value is an entity, such as `User::\"alice\"`";
                return problems.fail(value, Code::UidInvalid, message);
            };
            values.insert(slot, uid);
        }
        let (template, id, named_at) = (template?, id?, fields.get("template_id")?);
        let found = self.template(template, problems);
        let template =
            problems.keep(found.map_err(|it| it.over(&item.document.source, named_at.span())))?;
        let policy = self.link(template, PolicyID::from_string(id), values);
        problems.keep_at(item, Code::LinkInvalid, policy)
    }
}
