//! The most that we accept of each kind of input. `docs/limits.md` lists these for users.

pub(crate) const FILE_BYTES: u64 = 512 << 20;
pub(crate) const ARCHIVE_BYTES: u64 = 1 << 30;
pub(crate) const ARCHIVE_MEMBERS: usize = 500_000;

/// Levels of YAML, counting the root and scalars. RuleGate has the same limit.
pub(crate) const YAML_DEPTH: usize = 64;
/// Cedar's own JSON readers stop one level later.
pub(crate) const JSON_DEPTH: usize = 127;
pub(crate) const YAML_DOCUMENTS: usize = 100_000;
pub(crate) const DOCUMENT_NODES: usize = 10_000_000;
/// Items of one list, or keys of one mapping: so also tests and links in a file.
pub(crate) const LIST_ITEMS: usize = 500_000;
/// In a file of Cedar's format, which is read one entity at a time.
pub(crate) const ENTITIES: usize = 2_500_000;
/// Nodes that aliases add to a document; every 32 bytes of text count as one more.
pub(crate) const ALIAS_NODES: usize = 5_000_000;

pub(crate) const EXTENDS_DEPTH: usize = 32;
/// How much longer variables and a host's functions may make a file's text.
pub(crate) const BUILT_TEXT_BYTES: usize = 64 << 20;
/// CloudFormation conditions that name each other.
pub(crate) const CONDITION_DEPTH: usize = 32;
/// Names without a value that get a warning, in one file.
pub(crate) const UNKNOWN_NAMES: usize = 100;
/// Also keeps the nesting of a glob within what its matcher can compile.
pub(crate) const GLOB_BYTES: usize = 200;
pub(crate) const SELECT_BYTES: usize = 1_000;
/// The `..` of a `select`, and likewise its filters.
pub(crate) const SELECT_SEARCHES: usize = 2;
/// The commas and parentheses of a `select`.
pub(crate) const SELECT_BRANCHES: usize = 10;
/// Nodes of a document that `select` searches.
pub(crate) const SELECT_NODES: usize = 1_000_000;

pub(crate) const CEDAR_TOKENS: usize = 1_500_000;
pub(crate) const BRACKET_DEPTH: usize = 200;
pub(crate) const EXPRESSION_DEPTH: usize = 4_000;
pub(crate) const ATTRIBUTE_PATH: usize = 100;
/// Cedar evaluates the operand of `is … in` twice, so each nested one doubles the work.
pub(crate) const NESTED_IS: usize = 12;

pub(crate) const SCHEMA_DEPTH: usize = 200;
/// Types in a schema once its common types are written out.
pub(crate) const SCHEMA_TYPES: usize = 1_000_000;
pub(crate) const REQUEST_TYPES: usize = 50_000;

/// Pairs of an entity (or an entity type, or an action) and one of its ancestors.
pub(crate) const ANCESTOR_PAIRS: usize = 2_500_000;
pub(crate) const MATRIX_CELLS: usize = 500_000;
/// Nodes of a fixture's default context, times its tests.
pub(crate) const DEFAULT_NODES: usize = 10_000_000;
pub(crate) const ENGINE_REPLY_BYTES: u64 = 64 << 20;

/// One record of a log.
pub(crate) const RECORD_BYTES: usize = 4 << 20;
/// Requests in one record. Verified Permissions allows 30.
pub(crate) const BATCH_REQUESTS: usize = 100;
/// Combinations of principal, action and resource that `access` decides, and grants that it lists.
pub(crate) const ACCESS_COMBINATIONS: usize = 100_000_000;
pub(crate) const ACCESS_GRANTS: usize = 2_000_000;
