//! Gathers policies under distinct ids, and links templates.

use std::collections::HashMap as StdMap;
use std::sync::{Arc, OnceLock};

use foldhash::{HashMap, HashSet};

use crate::cedar::engine::policy::Policy;
use crate::cedar::engine::statement::Statement;
use crate::cedar::load::policy_text::Parsed;
use crate::cedar::official::{EntityUID, FromNormalizedStr, PolicyID, SlotId, Template};
use crate::cedar::syntax::notation::Notation;
use crate::input::{Category, Code, Diagnostic, Node, Problems, Span};
use crate::model::Name;

#[derive(Default)]
pub(super) struct Linker {
    pub(super) written: Vec<Statement>,
    pub(super) instances: Vec<Policy>,
    positions: HashMap<Name, usize>,
    link_ids: HashSet<Name>,
}

impl Linker {
    pub(super) fn add(
        &mut self,
        parsed: Parsed,
        id: Name,
        goes_by_position: bool,
        problems: &mut Problems,
    ) {
        let index = self.written.len();
        let mut fail = |message| {
            let error = Diagnostic::new(Category::Policies, Code::DuplicatePolicyId, message);
            problems.errors.push(error.quoting(&parsed.source, parsed.span.start));
        };
        if self.positions.insert(id.clone(), index).is_some() || self.link_ids.contains(&id) {
            fail(format!("another policy has the id `{id}`"));
        }
        let template = Arc::new(parsed.template.new_id(PolicyID::from_smolstr(id.clone())));
        self.instances.extend(
            Template::try_as_policy(Arc::clone(&template)).map(|policy| Policy::new(index, policy)),
        );
        self.written.push(Statement {
            id,
            goes_by_position,
            source: Arc::clone(&parsed.source),
            span: parsed.span,
            origin: parsed.origin,
            notation: if parsed.key.is_some() { Notation::Json } else { Notation::Cedar },
            template,
            policies: 0..0,
            outline: if parsed.is_faithful { OnceLock::new() } else { OnceLock::from(None) },
        });
        for (id, values) in parsed.links {
            self.link(index, id, values).err().into_iter().for_each(&mut fail);
        }
    }

    fn link(
        &mut self,
        template: usize,
        id: PolicyID,
        values: StdMap<SlotId, EntityUID>,
    ) -> Result<(), String> {
        let name = id.clone().into_smolstr();
        if self.positions.contains_key(&name) || !self.link_ids.insert(name.clone()) {
            return Err(format!("another policy or link has the id `{name}`"));
        }
        let policy = Template::link(Arc::clone(&self.written[template].template), id, values)
            .map_err(|it| it.to_string())?;
        self.instances.push(Policy::new(template, policy));
        Ok(())
    }

    pub(super) fn read_links(&mut self, root: Node<'_>, problems: &mut Problems) {
        let items = problems.list(root, "a file of links").unwrap_or_default();
        let spans: Vec<Span> = items.iter().map(|item| item.span()).collect();
        for (index, item) in items.into_iter().enumerate() {
            if let (Some(()), Some(instance)) =
                (self.read_link(item, problems), self.instances.last_mut())
            {
                instance.link =
                    Some((Arc::clone(&root.document.source), Span::of_item(&spans, index)));
            }
        }
    }

    fn read_link(&mut self, item: Node<'_>, problems: &mut Problems) -> Option<()> {
        // The Cedar CLI ignores other keys, and a misspelt one shows as a missing one.
        let fields = problems.fields_but(item, "a link", &[], |_| true)?;
        let (template, id) = (
            problems.required_text(&fields, "template_id"),
            problems.required_text(&fields, "link_id"),
        );
        let args = problems.required(&fields, "args")?;
        let mut values = StdMap::new();
        for (key, value) in problems.fields(args, "`args`", &["?principal", "?resource"])?.pairs {
            let slot = if key.raw_text() == "?principal" {
                SlotId::principal()
            } else {
                SlotId::resource()
            };
            let uid = EntityUID::from_normalized_str(problems.text(value, "a slot's value")?).ok();
            values.insert(
                slot,
                uid.or_else(|| {
                    problems.fail(
                        value,
                        Code::UidInvalid,
                        "a slot's value is an entity, such as `User::\"alice\"`",
                    )
                })?,
            );
        }
        let (template, id) = (template?, id?);
        let Some(&position) =
            self.positions.get(template).filter(|it| !self.written[**it].template.is_static())
        else {
            problems.error(
                fields.get("template_id")?,
                Code::UnknownPolicy,
                format!("there is no template `{template}`"),
            );
            problems.suggest(
                template,
                self.written.iter().filter(|it| !it.template.is_static()).map(|it| &it.id),
            );
            return None;
        };
        self.link(position, PolicyID::from_string(id), values)
            .map_or_else(|why| problems.fail(item, Code::LinkInvalid, why), Some)
    }
}
