//! Gathers policies under distinct ids, and links templates.

use std::collections::HashMap as StdMap;
use std::sync::{Arc, OnceLock};

use cedar_policy_core::FromNormalizedStr;
use cedar_policy_core::ast::SlotId;
use foldhash::{HashMap, HashSet};

use super::Parsed;
use crate::cedar::Notation;
use crate::cedar::official::{EntityUID, PolicyID, Template};
use crate::cedar::policies::{Instance, Written};
use crate::input::{Category, Diagnostic, Node, Problems, Span};
use crate::model::Name;

#[derive(Default)]
pub(super) struct Linker {
    pub(super) written: Vec<Written>,
    pub(super) instances: Vec<Instance>,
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
            let error = Diagnostic::new(Category::Policies, "DUPLICATE_POLICY_ID", message);
            problems.errors.push(error.quoting(&parsed.source, parsed.span.start));
        };
        if self.positions.insert(id.clone(), index).is_some() || self.link_ids.contains(&id) {
            fail(format!("another policy has the id `{id}`"));
        }
        let template = Arc::new(parsed.template.new_id(PolicyID::from_smolstr(id.clone())));
        self.instances.extend(
            Template::try_as_policy(Arc::clone(&template))
                .map(|policy| Instance::new(index, policy)),
        );
        self.written.push(Written {
            id,
            goes_by_position,
            source: Arc::clone(&parsed.source),
            span: parsed.span,
            origin: parsed.origin,
            notation: if parsed.key.is_some() { Notation::Json } else { Notation::Cedar },
            template,
            instances: 0..0,
            outline: OnceLock::new(),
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
        self.instances.push(Instance::new(template, policy));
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
                        "UID_INVALID",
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
                "UNKNOWN_POLICY",
                format!("there is no template `{template}`"),
            );
            problems.suggest(
                template,
                self.written.iter().filter(|it| !it.template.is_static()).map(|it| &it.id),
            );
            return None;
        };
        self.link(position, PolicyID::from_string(id), values)
            .map_or_else(|why| problems.fail(item, "LINK_INVALID", why), Some)
    }
}
