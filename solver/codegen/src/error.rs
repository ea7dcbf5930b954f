//! Why a function was not finished.

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// The function is valid, and needs something that the target's model does not have.
    #[error("{0}")]
    Unsupported(String),
    /// The code that was handed over, or the code made from it, is wrong. It is a bug in lanelaw.
    #[error("internal error: {0}")]
    Internal(String),
}

impl Error {
    pub(crate) fn within(self, function: &str) -> Error {
        match self {
            Error::Unsupported(cause) => Error::Unsupported(format!("in @{function}: {cause}")),
            Error::Internal(cause) => Error::Internal(format!("in @{function}: {cause}")),
        }
    }
}
