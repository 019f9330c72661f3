//! The code of each diagnostic. Programs match on these spellings, so none may change.

use std::fmt;

use smol_str::SmolStr;

macro_rules! codes {
    ($($variant:ident = $spelling:literal,)*) => {
        /// What kind of problem a diagnostic reports.
        #[derive(Clone, Debug, PartialEq, Eq, Hash)]
        pub enum Code {
            $($variant,)*
            /// A broken rule of RuleGate's, which builds the code from where and how it is broken.
            ManifestRule(SmolStr),
        }

        impl Code {
            pub fn as_str(&self) -> &str {
                match self {
                    $(Self::$variant => $spelling,)*
                    Self::ManifestRule(spelling) => spelling,
                }
            }
        }
    };
}

codes! {
    ActionGroupsUnused = "ACTION_GROUPS_UNUSED",
    AmbiguousAge = "AMBIGUOUS_AGE",
    ApprovalUnused = "APPROVAL_UNUSED",
    ArchiveInvalid = "ARCHIVE_INVALID",
    AssumptionBroken = "ASSUMPTION_BROKEN",
    AssumptionInvalid = "ASSUMPTION_INVALID",
    BaseMoved = "BASE_MOVED",
    ByteOrderMark = "BYTE_ORDER_MARK",
    CedarActionNeverAllowed = "CEDAR_ACTION_NEVER_ALLOWED",
    CedarActionNeverApplies = "CEDAR_ACTION_NEVER_APPLIES",
    CedarAlwaysOverridden = "CEDAR_ALWAYS_OVERRIDDEN",
    CedarDuplicate = "CEDAR_DUPLICATE",
    CedarForbidCanError = "CEDAR_FORBID_CAN_ERROR",
    CedarForbidNeedsEntity = "CEDAR_FORBID_NEEDS_ENTITY",
    CedarNeverMatches = "CEDAR_NEVER_MATCHES",
    CedarNotProved = "CEDAR_NOT_PROVED",
    CedarOnly = "CEDAR_ONLY",
    CedarRedundant = "CEDAR_REDUNDANT",
    CedarTooDeep = "CEDAR_TOO_DEEP",
    CedarUnlinkedTemplate = "CEDAR_UNLINKED_TEMPLATE",
    CedarValidatorWarning = "CEDAR_VALIDATOR_WARNING",
    DuplicateEntity = "DUPLICATE_ENTITY",
    DuplicateKey = "DUPLICATE_KEY",
    DuplicatePolicyId = "DUPLICATE_POLICY_ID",
    DuplicateTestId = "DUPLICATE_TEST_ID",
    EmptyMatrixEntry = "EMPTY_MATRIX_ENTRY",
    EmptyRequirement = "EMPTY_REQUIREMENT",
    EmptySelection = "EMPTY_SELECTION",
    EncodingInvalid = "ENCODING_INVALID",
    EngineAgrees = "ENGINE_AGREES",
    EngineError = "ENGINE_ERROR",
    EngineFailed = "ENGINE_FAILED",
    EngineUnsupported = "ENGINE_UNSUPPORTED",
    EntityCycle = "ENTITY_CYCLE",
    EntityExists = "ENTITY_EXISTS",
    EntityInvalid = "ENTITY_INVALID",
    ExemptionNeedsReason = "EXEMPTION_NEEDS_REASON",
    ExtendsCycle = "EXTENDS_CYCLE",
    FileExists = "FILE_EXISTS",
    FileNotFound = "FILE_NOT_FOUND",
    FileReadFailed = "FILE_READ_FAILED",
    FixtureNeeded = "FIXTURE_NEEDED",
    GitFailed = "GIT_FAILED",
    HostInvalid = "HOST_INVALID",
    HostUnresolved = "HOST_UNRESOLVED",
    InputRefused = "INPUT_REFUSED",
    JsonInvalid = "JSON_INVALID",
    KnownFailurePasses = "KNOWN_FAILURE_PASSES",
    LanguagesDiffer = "LANGUAGES_DIFFER",
    LimitExceeded = "LIMIT_EXCEEDED",
    LinkInvalid = "LINK_INVALID",
    LogEmpty = "LOG_EMPTY",
    ManifestContentTooLarge = "MANIFEST_CONTENT_TOO_LARGE",
    ManifestFileNotFound = "MANIFEST_FILE_NOT_FOUND",
    ManifestFileReadFailed = "MANIFEST_FILE_READ_FAILED",
    ManifestYamlEmptyContent = "MANIFEST_YAML_EMPTY_CONTENT",
    ManifestYamlInvalid = "MANIFEST_YAML_INVALID",
    ManifestYamlRootRequired = "MANIFEST_YAML_ROOT_REQUIRED",
    MissingKey = "MISSING_KEY",
    MoreErrors = "MORE_ERRORS",
    NothingFound = "NOTHING_FOUND",
    NotAllowsMissing = "NOT_ALLOWS_MISSING",
    NotAnalysed = "NOT_ANALYSED",
    NotACorpus = "NOT_A_CORPUS",
    NotATest = "NOT_A_TEST",
    NotCheckedOut = "NOT_CHECKED_OUT",
    NotProved = "NOT_PROVED",
    NotRun = "NOT_RUN",
    NotWritten = "NOT_WRITTEN",
    NoLinks = "NO_LINKS",
    NoMutants = "NO_MUTANTS",
    NoPolicies = "NO_POLICIES",
    NoPolicyReached = "NO_POLICY_REACHED",
    NoTests = "NO_TESTS",
    NumberRounded = "NUMBER_ROUNDED",
    OldFixtureMissing = "OLD_FIXTURE_MISSING",
    OutputClash = "OUTPUT_CLASH",
    OutsideMatrix = "OUTSIDE_MATRIX",
    PoliciesNeeded = "POLICIES_NEEDED",
    PolicyInvalid = "POLICY_INVALID",
    PolicyPassedOver = "POLICY_PASSED_OVER",
    PolicySkipped = "POLICY_SKIPPED",
    PolicySyntax = "POLICY_SYNTAX",
    RecordInvalid = "RECORD_INVALID",
    RecordUnreadable = "RECORD_UNREADABLE",
    ReplayMismatch = "REPLAY_MISMATCH",
    RequestInvalid = "REQUEST_INVALID",
    RgExplainTestNotFound = "RGEXPLAIN_TEST_NOT_FOUND",
    RgLint001 = "RGLINT001",
    RgLint002 = "RGLINT002",
    RgLint003 = "RGLINT003",
    RgLint004 = "RGLINT004",
    RgLint005 = "RGLINT005",
    RgLint006 = "RGLINT006",
    RgLint007 = "RGLINT007",
    RgLint008 = "RGLINT008",
    RgLint009 = "RGLINT009",
    RgTestEmptyContent = "RGTEST_EMPTY_CONTENT",
    RgTestFileNotFound = "RGTEST_FILE_NOT_FOUND",
    RgTestFileReadFailed = "RGTEST_FILE_READ_FAILED",
    RgTestFilterNoMatch = "RGTEST_FILTER_NO_MATCH",
    RgTestInvalidFixture = "RGTEST_INVALID_FIXTURE",
    RgTestInvalidYaml = "RGTEST_INVALID_YAML",
    SchemaInvalid = "SCHEMA_INVALID",
    SchemaMismatch = "SCHEMA_MISMATCH",
    SchemaNeeded = "SCHEMA_NEEDED",
    SelectEmpty = "SELECT_EMPTY",
    ShardEmpty = "SHARD_EMPTY",
    SharedPolicyId = "SHARED_POLICY_ID",
    SolverFailed = "SOLVER_FAILED",
    SolverMissing = "SOLVER_MISSING",
    StrayKey = "STRAY_KEY",
    SuggestionsPartial = "SUGGESTIONS_PARTIAL",
    TestsFail = "TESTS_FAIL",
    TestsLeftOut = "TESTS_LEFT_OUT",
    TestAmbiguous = "TEST_AMBIGUOUS",
    TestNotFound = "TEST_NOT_FOUND",
    UidInvalid = "UID_INVALID",
    UnknownEntity = "UNKNOWN_ENTITY",
    UnknownKey = "UNKNOWN_KEY",
    UnknownParent = "UNKNOWN_PARENT",
    UnknownPolicy = "UNKNOWN_POLICY",
    UnsupportedSchemaVersion = "UNSUPPORTED_SCHEMA_VERSION",
    UpdateRefused = "UPDATE_REFUSED",
    Vacuous = "VACUOUS",
    ValueAmbiguous = "VALUE_AMBIGUOUS",
    ValueInvalid = "VALUE_INVALID",
    VariableUnknown = "VARIABLE_UNKNOWN",
    WaiverNeedsReason = "WAIVER_NEEDS_REASON",
    WaiverUnused = "WAIVER_UNUSED",
    WatchFailed = "WATCH_FAILED",
    WriteFailed = "WRITE_FAILED",
    WrongType = "WRONG_TYPE",
    YamlInvalid = "YAML_INVALID",
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}
