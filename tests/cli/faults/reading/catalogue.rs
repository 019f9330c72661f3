//! Mistakes that another implementation could plausibly make in reading and validating.

use crate::faults::catalogue::faults;

faults! {
    ReadingFault:

    /// A comment in a policy ends only at a line feed, not at a lone carriage return.
    CommentRunsPastCarriageReturn,
    /// `/* … */` in a policy is skipped instead of refused.
    BlockCommentsAccepted,
    /// An integer with a leading zero is read in base eight.
    LeadingZeroIsOctal,
    /// Digits are range-checked before their sign is applied, so the least integer is refused.
    LeastIntegerRefused,
    /// `\x80` to `\xff` are read as Latin-1 instead of refused.
    HighHexEscapeAccepted,
    /// `\u{…}` keeps only the low 16 bits of its code point.
    UnicodeEscapeCutTo16Bits,
    /// A policy's annotation with no value is refused.
    AnnotationNeedsValue,
    /// A policy's annotation may be repeated, and the last one wins.
    RepeatedAnnotationAccepted,
    /// A JSON pattern is joined into one string, so a star in a `Literal` becomes a wildcard.
    JsonLiteralStarIsWildcard,
    /// The `in` of a JSON `is` expression is not read.
    JsonIsDropsIn,
    /// `is T in ?slot` is refused in the text of a template.
    SlotAfterIsRefused,
    /// A link may give a value for a slot that its template lacks.
    LinkIgnoresExtraSlot,

    /// The schema syntax's own keywords are refused as unquoted attribute names.
    SchemaKeywordRefusedAsAttribute,
    /// A list in square brackets in a schema is refused if it ends with a comma.
    SchemaListTrailingCommaRefused,
    /// In `entity A, B …`, only `A` gets the parents, attributes and tags.
    SharedDeclarationAppliesToFirstName,
    /// An attribute in a JSON schema is optional unless it says `"required": true`.
    JsonAttributesOptionalByDefault,
    /// A name that is both a common type and an entity type means the entity type.
    EntityTypeHidesCommonType,
    /// An unqualified parent type is sought in its own namespace but not at the top level.
    ParentTypeNotSoughtAtTopLevel,
    /// The search for cycles misses an action that is directly a member of itself.
    ActionMayBeItsOwnParent,
    /// An entity's attribute that the schema does not declare is dropped instead of refused.
    UndeclaredAttributeDropped,
    /// The schema does not guide the reading of tags, so they need `__entity` and `__extn`.
    TagsReadWithoutSchema,
    /// A request's principal and resource may have any id, even if their type is enumerated.
    RequestEnumIdUnchecked,

    /// The validator allows `[]`.
    ValidatorAllowsEmptySet,
    /// The validator does not parse the literal given to an extension's constructor.
    ValidatorSkipsExtensionLiterals,
    /// The validator checks templates but not the values that links give them.
    ValidatorSkipsLinks,
    /// The validator does not check that the type after `is` is declared.
    ValidatorSkipsTypeAfterIs,
    /// The validator lets `has` guard an access from within `||`, as it does from within `&&`.
    ValidatorTrustsGuardInOr,
    /// The validator forgets a guard at the end of its `when` clause.
    ValidatorForgetsGuardBetweenClauses,
    /// The validator types `is` in a condition as any boolean, so it rules out no branch.
    ValidatorIsDoesNotNarrow,
    /// A scope to which no action applies is an error instead of a warning.
    ValidatorRefusesInapplicableScope,
}
