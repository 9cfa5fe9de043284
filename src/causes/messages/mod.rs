//! What several causes read out of a log.

pub mod needs;
pub mod wanted;
