//! What is concluded from a user's program: what was seen of it, the causes of that, and reruns with their fixes.

mod findings;
mod reruns;
mod watched;

pub use reruns::Rerun;
pub use watched::Watched;
