//! Mistakes that a port of Cedar to Go, JavaScript, Python or Java could plausibly make.

/// Declares the enum and its list together, so that no fault can be left untried.
macro_rules! faults {
    ($enum:ident: $($(#[$doc:meta])* $name:ident,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum $enum {
            $($(#[$doc])* $name,)*
        }

        impl $enum {
            pub const ALL: &[Self] = &[$(Self::$name,)*];

            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$name => stringify!($name),)*
                }
            }
        }
    };
}
pub(super) use faults;

faults! {
    Fault:

    /// `+` wraps around instead of failing on overflow.
    AddWraps,
    /// Binary `-` wraps around instead of failing on overflow.
    SubWraps,
    /// `*` wraps around instead of failing on overflow.
    MulWraps,
    /// Negating the least integer gives the least integer.
    NegWraps,
    /// Arithmetic results are rounded to the nearest double.
    ArithmeticInDoubles,
    /// Integers are compared as doubles, so neighbours above 2^53 are equal.
    IntegersComparedAsDoubles,

    /// `&&` evaluates its right operand even after `false`.
    AndIsEager,
    /// `||` evaluates its right operand even after `true`.
    OrIsEager,
    /// `if` evaluates both branches.
    IfIsEager,
    /// `&&` and `||` return their right operand without checking that it is a boolean.
    RightOperandUnchecked,

    /// `<` and its kin order strings instead of failing.
    StringsAreOrdered,
    /// `==` fails on operands of different types instead of being false.
    MixedEqualityFails,
    /// `==` compares the ids of entities but not their types.
    EntityEqualityIgnoresType,
    /// Sets are equal only if their elements come in the same order.
    SetEqualityIsOrdered,
    /// Set literals keep repeated elements, so `[1, 1] != [1]`.
    SetsKeepDuplicates,
    /// The `contains` methods compare sets, records and extension values by reference.
    ContainsByReference,
    /// A record equals any record that has at least its attributes.
    RecordEqualityIsOneWay,

    /// `has` fails on an entity that the store lacks.
    HasFailsOnMissingEntity,
    /// `has` is false, instead of failing, on a value that cannot have attributes.
    HasAcceptsAnyType,
    /// `has a.b.c` checks only `a`.
    HasPathChecksFirstStep,
    /// `hasTag` and `getTag` also find attributes.
    TagsIncludeAttributes,
    /// `hasTag` fails on an entity that the store lacks.
    HasTagFailsOnMissingEntity,
    /// `is` compares type names without their namespaces.
    IsIgnoresNamespace,

    /// `in` follows only the parents written in the entity file.
    InIsNotTransitive,
    /// An entity that the store lacks is not `in` itself.
    MissingEntityNotInItself,
    /// `in` skips set elements that are not entities instead of failing.
    InSkipsNonEntities,

    /// `like` compares the pattern's characters with the string's UTF-8 bytes.
    LikeOnBytes,
    /// `like` becomes a regular expression whose `.*` stops at a newline.
    LikeWildcardStopsAtNewline,
    /// `like` becomes a regular expression in which `.` is left unescaped.
    LikeDotMatchesAnything,
    /// `\*` is unescaped before the pattern is read, and so becomes a wildcard.
    LikeEscapedStarIsWildcard,
    /// `like` commits to the first occurrence of the text after a wildcard.
    LikeNeverBacktracks,

    /// `action in` in a scope matches the listed actions but not their members.
    ScopeIgnoresActionGroups,
    /// `is T in E` in a scope checks only the type.
    ScopeIsDropsIn,
    /// Conditions are evaluated, and may fail, even if the scope does not match.
    ConditionsRunOutsideScope,
    /// All `when` clauses are evaluated before any `unless` clause.
    WhenRunsBeforeUnless,
    /// `unless { a } unless { b }` is read as `unless { a && b }`.
    UnlessClausesAreJoined,
    /// A condition that is not a boolean counts as false instead of failing.
    NonBooleanConditionIsFalse,

    /// A `forbid` that fails denies the request instead of being skipped.
    FailingForbidDenies,
    /// The first satisfied policy decides, so a later `forbid` does not override it.
    FirstMatchDecides,
    /// Evaluation stops at the first satisfied `forbid`, losing later reasons and errors.
    ForbidStopsEvaluation,
    /// Only the first satisfied `permit` is given as a reason.
    OnlyFirstPermitReported,
    /// The reasons for an explicit denial include the satisfied `permit`s.
    DenialReportsPermits,

    /// The sign is read from the whole part as a number, so `-0.5` is positive.
    DecimalLosesSignOfZero,
    /// Digits after the fourth decimal place are dropped instead of rejected.
    DecimalDropsExtraDigits,
    /// Decimals are ordered as doubles, so large neighbours tie.
    DecimalsComparedAsDoubles,

    /// `ip` clears the bits after the prefix, so `10.0.0.1/8` equals `10.0.0.0/8`.
    IpClearsHostBits,
    /// `ip` accepts an IPv4 address inside an IPv6 one, as in `::ffff:1.2.3.4`.
    IpAcceptsEmbeddedV4,
    /// `isInRange` tests its receiver's address, not its whole range.
    RangeIgnoresReceiverPrefix,
    /// `isInRange` compares only the upper 64 bits of IPv6 addresses.
    RangeIgnoresLowV6Bits,
    /// `isLoopback` and `isMulticast` test the address, not its whole range.
    IpClassIgnoresPrefix,

    /// A time zone offset is added instead of subtracted.
    ZoneOffsetIsReversed,
    /// A day past the end of the month rolls over instead of being rejected.
    DayRollsOver,
    /// `toDate` and `toTime` round towards 1970, which is wrong before it.
    DaysSplitTowardsZero,
    /// `offset` and `durationSince` wrap around instead of failing on overflow.
    DatetimeArithmeticWraps,
    /// The sign of a duration applies to its first unit only.
    DurationSignBindsFirstUnit,
    /// The units of a duration may repeat and come in any order.
    DurationUnitsInAnyOrder,
    /// `toSeconds` and its kin round down instead of towards zero.
    DurationConversionFloors,

    /// The validator allows reading an optional attribute with no `has` check.
    ValidatorAllowsUnguardedAttribute,
    /// The validator allows `getTag` with no `hasTag` check.
    ValidatorAllowsUnguardedTag,
    /// The validator allows mixed types in `==`, in sets and in the branches of `if`.
    ValidatorAllowsMixedTypes,
}
