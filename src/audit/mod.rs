//! Ties, and how many documents they cost a walk by plain `search_after`.
//!
//! When a page ends inside a group of documents with equal sort values, the next starts after the
//! whole group. So the sizes of the groups, in order, give the exact loss to ties. Each kind of
//! source only has to list its groups. An index can also lose documents by its own faults, so
//! `cluster::IndexAudit` replays the request as well.
//!
//! ```
//! use tiebreak::{Input, audit::Auditor, paging::FileView};
//!
//! let orders = r#"{"id":1,"total":5} {"id":2,"total":5} {"id":3,"total":5} {"id":4,"total":9}"#;
//! let view = FileView::new("orders", "total".parse()?);
//! let found = Auditor::new(2)?.files(&view, Input::reader("orders", orders.as_bytes()))?;
//! assert_eq!((found.audit.safe, found.audit.lost), (false, 1));
//! # Ok::<(), tiebreak::paging::Error>(())
//! ```

mod auditor;
mod report;
mod tally;

pub use auditor::Auditor;
pub(crate) use auditor::TieGroups;
pub use report::{Audit, Fix, TieGroup};
pub(crate) use tally::Tally;

// Users find it here. Nothing in this folder uses it.
pub use crate::file::FileAudit;
