//! What the user sees in a terminal: messages, progress and findings.

pub mod advice;
pub mod changes;
pub mod findings;
pub mod interrupt;
pub mod json;
pub mod passwords;
pub mod progress;
pub mod reasons;
pub mod terminal;
pub mod verbose;
