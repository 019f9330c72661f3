//! Edits to a policy's scope.

use precedent_base::input::Span;
use precedent_base::model::Operator;
use precedent_base::model::Shift::{Narrows, Widens};
use precedent_cedar::engine::ACTION;
use precedent_cedar::syntax::outline::{Form, ScopePart};

use super::Mutator;

impl Mutator<'_> {
    pub(super) fn scope(&mut self) {
        for (part, written) in self.outline.scope.iter().enumerate() {
            if written.is_constrained() {
                self.reaching(written.span);
                self.constraint(part, written);
            }
        }
    }

    fn constraint(&mut self, part: usize, written: &ScopePart) {
        // Without its slot a template no longer fits its links.
        let has_slot =
            written.relation.as_ref().is_some_and(|(_, target)| target.form == Form::Slot);
        if !has_slot && (written.relation.is_some() && part != ACTION || self.types.narrows(part)) {
            self.push(written.span, self.text(written.variable), Operator::DropScope, Widens);
        }
        let Some((operator, target)) = &written.relation else { return };
        if let Some(entity_type) = written.entity_type {
            if self.types.type_test_narrows(part) {
                let type_test = Span::new(written.variable.end, entity_type.end);
                self.push(type_test, "", Operator::WidenScope, Widens);
            }
            if !has_slot {
                let membership = Span::new(entity_type.end, written.span.end);
                self.push(membership, "", Operator::WidenScope, Widens);
            }
        } else if target.form != Form::Set && self.types.scope_target_has_members(part) {
            let (other, shift) =
                if self.text(*operator) == "in" { ("==", Narrows) } else { ("in", Widens) };
            self.push(*operator, other, Operator::SwapEqualsIn, shift);
        }
        match (target.form, &target.parts[..]) {
            (Form::Set, [action]) => self.entity(action),
            (Form::Set, _) => self.drop_each(target, Operator::DropAction, Narrows),
            (Form::Entity, _) => self.entity(target),
            _ => {}
        }
    }
}
