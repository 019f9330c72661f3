//! What a fixture says is true of production, under `assume`.

/// The assumptions that every proof about a project may use.
#[derive(Clone, Debug, Default)]
pub(crate) struct Assume {}
