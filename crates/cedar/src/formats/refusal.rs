//! The errors of the official crates, identified by the names of their variants.

use std::error::Error;
use std::fmt::Debug;

use serde::{Deserialize, Serialize};

use crate::syntax::tokens::tokens;

/// The kinds that files can cause, without those that only wrap another. `docs/corpus.md` says
/// which others are left out.
const OF_POLICIES: &str = "InvalidToken UnrecognizedEof UnrecognizedToken User \
    DuplicateAnnotation SlotsInConditionClause MissingScopeVariable ExtraScopeElement \
    ReservedIdentifier InvalidSingleEq InvalidEffect InvalidCondition InvalidScopeVariable \
    IncorrectVariable InvalidScopeOperator InvalidActionScopeOperator IsInActionScope IsWithEq \
    InvalidActionType EmptyClause InvalidString ArbitraryVariable InvalidAttribute InvalidHasRHS \
    PathAsAttribute FunctionCallOnMethod MethodCallOnFunction InvalidPattern InvalidIsType \
    WrongNode AmbiguousOperators UnsupportedDivision UnsupportedModulo \
    ExpressionConstructionError IntegerLiteralTooLarge UnaryOpLimit VariableCall NoMethods \
    UnknownMethod UnknownFunction InvalidEntityLiteral ExpressionCall InvalidAccess InvalidIndex \
    TypeConstraints WrongArity Unescape WrongEntityArgument InvalidSlot ReservedNamespace \
    InvertedIsIn JsonPolicySet JsonDeserializationError TemplateToPolicy InvalidSlotName \
    InvalidEntityType AlreadyDefined ExpectedTemplate ArityError NoSuchTemplate \
    PolicyIdConflict ActionSlot";
const OF_SCHEMAS: &str = "InvalidToken UnrecognizedEof UnrecognizedToken StringEscape \
    ReservedIdentifierUsed DuplicateAnnotations DuplicateDeclarations DuplicateContext \
    DuplicatePrincipalOrResource NoPrincipalOrResource DuplicateNamespaces ReservedName \
    ReservedSchemaKeyword JsonDeserialization UnsupportedFeature UndeclaredEntityTypes \
    TypeNotDefined ActionNotDefined TypeShadowing ActionShadowing CycleInActionHierarchy \
    CycleInCommonTypeReferences ActionEntityTypeDeclared ContextOrShapeNotRecord \
    UnknownExtensionType";
const OF_ENTITIES: &str = "Serde ParseEscape ExpectedLiteralEntityRef ActionParentIsNotAction \
    MissingImpliedConstructor IncorrectNumOfArguments FailedExtensionFunctionLookup \
    EntityAttributeEvaluation UnexpectedRecordAttr MissingRequiredRecordAttr TypeMismatch ExprTag \
    Null ReservedName Duplicate TransitiveClosureError UnexpectedEntityAttr UnexpectedEntityTag \
    MissingRequiredEntityAttr InvalidAncestorType UnexpectedEntityType ExternalEntityType \
    UndeclaredAction ActionDeclarationMismatch ExtensionFunctionLookup InvalidEnumEntity";
const OF_REQUESTS: &str = "Serde ParseEscape ExpectedLiteralEntityRef IncorrectNumOfArguments \
    FailedExtensionFunctionLookup UnexpectedRecordAttr MissingRequiredRecordAttr TypeMismatch \
    ExprTag Null NotARecord Evaluation MissingAction UndeclaredAction ExternalAction \
    UndeclaredPrincipalType UndeclaredResourceType InvalidPrincipalType InvalidResourceType \
    InvalidContext TypeOfContext InvalidEnumEntity";
const OF_VALIDATION: &str = "UnrecognizedEntityType UnrecognizedActionId UnexpectedType \
    IncompatibleTypes UnsafeAttributeAccess UnsafeOptionalAttributeAccess UnsafeTagAccess \
    NoTagsAllowed UndefinedFunction WrongNumberArguments FunctionArgumentValidation \
    EmptySetForbidden NonLitExtConstructor InvalidEnumEntity IncompleteSchema";

/// For an error whose variant is in no list.
const OTHER: &str = "Other";

/// What Cedar can object to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Part {
    /// Includes template links.
    Policies,
    Schema,
    Entities,
    Request,
    #[serde(skip)]
    Validation,
}

/// One of Cedar's errors.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Refusal {
    pub part: Part,
    /// Its offset in the Cedar text.
    pub offset: Option<usize>,
    pub kind: &'static str,
    /// It may quote data, and may name another of several faults on the next run.
    pub message: String,
}

impl Part {
    pub const ALL: [Self; 5] =
        [Self::Policies, Self::Schema, Self::Entities, Self::Request, Self::Validation];

    pub fn name(self) -> &'static str {
        match self {
            Self::Policies => "policies",
            Self::Schema => "schema",
            Self::Entities => "entities",
            Self::Request => "request",
            Self::Validation => "validation",
        }
    }

    pub fn kinds(self) -> impl Iterator<Item = &'static str> {
        let names = match self {
            Self::Policies => OF_POLICIES,
            Self::Schema => OF_SCHEMAS,
            Self::Entities => OF_ENTITIES,
            Self::Request => OF_REQUESTS,
            Self::Validation => OF_VALIDATION,
        };
        names.split_ascii_whitespace()
    }
}

impl Refusal {
    pub fn new(part: Part, error: &impl miette::Diagnostic) -> Self {
        let label = error.labels().and_then(|mut labels| labels.next());
        let offset = label.map(|label| label.offset());
        Self { part, offset, kind: kind(part, error), message: with_causes(error) }
    }

    /// Whether the text does not even follow the grammar.
    pub fn is_of_syntax(&self) -> bool {
        matches!(self.kind, "InvalidToken" | "UnrecognizedEof" | "UnrecognizedToken")
    }
}

/// Cedar's outermost error often names only the stage that failed.
fn with_causes(error: &dyn Error) -> String {
    let mut message = error.to_string();
    for cause in std::iter::successors(error.source(), |&error| error.source()) {
        let detail = cause.to_string();
        if !message.contains(&detail) {
            message = format!("{message}: {detail}");
        }
    }
    message
}

/// The public error types hide their variants, but `Debug` prints them, outermost first.
fn kind(part: Part, error: &impl Debug) -> &'static str {
    let text = format!("{error:?}");
    let mut words = tokens(&text, 0).filter(|(_, word)| word.starts_with(char::is_uppercase));
    words.find_map(|(_, word)| part.kinds().find(|kind| *kind == word)).unwrap_or(OTHER)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn refusal(text: &str) -> Refusal {
        Refusal::new(Part::Policies, &text.parse::<cedar_policy::PolicySet>().unwrap_err())
    }

    #[test]
    fn a_kind_is_the_variant_and_never_a_word_of_the_text() {
        let found = refusal("permit (principal, action, resource) when { \"InvalidToken\".if };");
        assert_eq!((found.kind, found.offset), ("ReservedIdentifier", Some(59)));
        assert!(refusal("permit (").is_of_syntax());
    }
}
