//! Paging with a client of one's own, blocking or async.

use std::sync::{Arc, Mutex, OnceLock};

use super::{Conversation, Search, conversation::Mailbox, plan::Plan};
use crate::{
    paging::{
        Cursor, CursorSigner, Direction, Error, Fetch, Hit, Page, Result, Revision, Seek, Total,
        check_walk,
    },
    parallel::lock,
};

/// A [`Search`] that is paged through a client of your own. Each call gives a [`Conversation`].
///
/// The first conversation also asks how the fields are mapped, and the session remembers that. Make
/// a new session after the mapping of a sort field or of the key has changed. Clones share what
/// they learn, and cursors are those of a [`Pager`](crate::paging::Pager) on the same search.
///
/// ```no_run
/// use tiebreak::paging::{Search, Seek};
///
/// # fn http(_: &str, _: &str, _: &[u8]) -> std::io::Result<(u16, Vec<u8>)> { unimplemented!() }
/// let session = Search::new("orders", "total:desc".parse()?).session();
/// let page = session
///     .page(Seek::First, 100)
///     .run(|request| http(request.method(), &request.path_and_query(), request.body()))?;
/// # Ok::<(), tiebreak::paging::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Session {
    search: Arc<Search>,
    plan: Arc<OnceLock<Plan>>,
    signer: Option<CursorSigner>,
}

impl Search {
    /// Starts paging through a client of your own.
    pub fn session(self) -> Session {
        Session { search: self.into(), plan: Arc::default(), signer: None }
    }
}

impl Session {
    /// Signs the cursors of each page, and refuses any cursor that `signer` did not sign.
    #[must_use]
    pub fn signed(mut self, signer: CursorSigner) -> Self {
        self.signer = Some(signer);
        self
    }

    /// A page of `size` documents.
    pub fn page(&self, seek: Seek<'_>, size: usize) -> Conversation<Page> {
        let session = self.clone();
        let (given, direction) = match seek {
            Seek::First => (None, Direction::Forward),
            Seek::Last => (None, Direction::Backward),
            Seek::At(cursor) => (Some(cursor.clone()), cursor.direction),
        };
        Conversation::new(|mailbox| async move {
            if size == 0 {
                return Err(Error::ZeroSize);
            }
            let plan = session.plan(&mailbox).await?;
            let cursor = match &given {
                Some(cursor) => session.admit(plan, cursor)?,
                None => Cursor::start(plan.binding, direction),
            };
            let batch = plan.fetch(&mailbox, Fetch::page(&cursor, size)).await?;
            if batch.is_whole_walk(&cursor) {
                plan.release(&mailbox, &batch.context).await;
            }
            Ok(Page::new(&cursor, batch).signed(session.signer.as_ref()))
        })
    }

    /// Ends the walk that a cursor belongs to, freeing its point in time if it has one.
    pub fn close(&self, cursor: &Cursor) -> Conversation<()> {
        let (session, cursor) = (self.clone(), cursor.clone());
        Conversation::new(|mailbox| async move {
            let plan = session.plan(&mailbox).await?;
            plan.release(&mailbox, &session.admit(plan, &cursor)?.context).await;
            Ok(())
        })
    }

    /// The number of matches: exact up to `cap`, and beyond it a lower bound.
    pub fn count_up_to(&self, cap: u64) -> Conversation<Total> {
        let session = self.clone();
        Conversation::new(|mailbox| async move {
            session.plan(&mailbox).await?.count_up_to(&mailbox, cap).await
        })
    }

    /// Every document, in batches of `size`.
    pub fn scan(&self, size: usize) -> Scan {
        Scan { session: self.clone(), size: size.max(1), state: Arc::default() }
    }

    async fn plan(&self, mailbox: &Mailbox) -> Result<&Plan> {
        if let Some(plan) = self.plan.get() {
            return Ok(plan);
        }
        let plan = Plan::read(mailbox, Search::clone(&self.search)).await?;
        Ok(self.plan.get_or_init(|| plan))
    }

    fn admit(&self, plan: &Plan, cursor: &Cursor) -> Result<Cursor> {
        // Stored cursors that were made without a look at the mapping name no field as nanoseconds.
        let binding =
            if cursor.binding == plan.digest(false) { cursor.binding } else { plan.binding };
        let mut cursor = Seek::At(cursor).cursor(binding, self.signer.as_ref())?;
        cursor.binding = plan.binding;
        Ok(cursor)
    }
}

/// Every document of a [`Session`], a batch at a time, checked against a count at the end.
#[derive(Debug)]
pub struct Scan {
    session: Session,
    size: usize,
    state: Arc<Mutex<ScanState>>,
}

#[derive(Clone, Debug, Default)]
enum ScanState {
    #[default]
    NotStarted,
    UnderWay {
        cursor: Cursor,
        returned: u64,
        revision: Option<Revision>,
    },
    Finished,
}

impl Scan {
    /// The next batch, or none after the last. After an error it tries the same batch again, so a
    /// scan that failed never looks finished.
    pub fn next_batch(&mut self) -> Conversation<Option<Vec<Hit>>> {
        let (session, size, state) = (self.session.clone(), self.size, self.state.clone());
        Conversation::new(|mailbox| async move {
            let plan = session.plan(&mailbox).await?;
            let current = lock(&state).clone();
            let (cursor, returned, revision) = match current {
                ScanState::Finished => return Ok(None),
                ScanState::UnderWay { cursor, returned, revision } => (cursor, returned, revision),
                ScanState::NotStarted => {
                    let start = Cursor::start(plan.binding, Direction::Forward);
                    (start, 0, plan.revision(&mailbox).await?)
                }
            };
            let batch = plan.fetch(&mailbox, Fetch::new(&cursor, size)).await?;
            let returned = returned + batch.hits.len() as u64;
            if let Some(cursor) = batch.onward(&cursor) {
                *lock(&state) = ScanState::UnderWay { cursor, returned, revision };
                return Ok(Some(batch.hits));
            }
            let checked = async {
                let counted = plan.count_for(&mailbox, &batch.context).await?;
                let may_differ = counted != returned && !plan.is_snapshot(&batch.context);
                let was_written = may_differ && plan.revision(&mailbox).await? != revision;
                check_walk(returned, counted, was_written)
            };
            let checked = checked.await;
            if checked.is_ok() || cursor.context.is_empty() {
                plan.release(&mailbox, &batch.context).await;
            }
            checked?;
            *lock(&state) = ScanState::Finished;
            Ok(Some(batch.hits))
        })
    }

    /// Frees the point in time of a scan that is given up before its end.
    pub fn close(self) -> Conversation<()> {
        Conversation::new(|mailbox| async move {
            let state = lock(&self.state).clone();
            if let (ScanState::UnderWay { cursor, .. }, Some(plan)) =
                (state, self.session.plan.get())
            {
                plan.release(&mailbox, &cursor.context).await;
            }
            Ok(())
        })
    }
}
