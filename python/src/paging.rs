//! The library's I/O-free paging. Every result crosses to Python as JSON text.

use std::{sync::Mutex, time::Duration};

use pyo3::{prelude::*, sync::MutexExt, types::PyBytes};
use serde::Serialize;
use tiebreak::paging::{self, Body, Cursor, CursorSigner, Request, Search, Seek, Step};

use crate::errors::{self, from_paging};

#[pyclass(frozen, module = "tiebreak._native")]
pub struct Session {
    session: paging::Session,
    size_of_body: usize,
}

#[pymethods]
impl Session {
    #[new]
    fn new(
        index: String,
        body: &str,
        tiebreaker: Vec<String>,
        secret: Option<&[u8]>,
        keep_alive: Option<u64>,
        server: Option<&str>,
    ) -> PyResult<Self> {
        let body: Body = body.parse().map_err(from_paging)?;
        let size_of_body = body.size().unwrap_or(Body::DEFAULT_SIZE);
        let mut search = Search::from_body(index, body)
            .keep_alive(keep_alive.map_or(Search::KEEP_ALIVE, Duration::from_secs));
        if !tiebreaker.is_empty() {
            search = search.tiebreaker(tiebreaker);
        }
        if let Some(server) = server {
            search = search.server(server.parse().map_err(errors::bad_option)?);
        }
        let mut session = search.session();
        if let Some(secret) = secret {
            session = session.signed(CursorSigner::new(secret).map_err(from_paging)?);
        }
        Ok(Self { session, size_of_body })
    }

    fn page(&self, size: Option<i64>, cursor: Option<&str>, last: bool) -> PyResult<Conversation> {
        let size = size.map_or(Ok(self.size_of_body), page_size)?;
        let cursor = cursor.map(str::parse::<Cursor>).transpose().map_err(from_paging)?;
        let seek = match (&cursor, last) {
            (Some(_), true) => return Err(errors::bad_option("give a cursor or last, not both")),
            (Some(cursor), false) => Seek::At(cursor),
            (None, true) => Seek::Last,
            (None, false) => Seek::First,
        };
        Ok(Conversation::new(self.session.page(seek, size)))
    }

    fn close(&self, cursor: &str) -> PyResult<Conversation> {
        Ok(Conversation::new(self.session.close(&cursor.parse().map_err(from_paging)?)))
    }

    fn count_up_to(&self, cap: u64) -> Conversation {
        Conversation::new(self.session.count_up_to(cap))
    }

    fn scan(&self, size: i64) -> PyResult<Scan> {
        Ok(Scan(Some(self.session.scan(page_size(size)?))))
    }
}

fn page_size(size: i64) -> PyResult<usize> {
    let size = usize::try_from(size).ok().filter(|&size| size > 0);
    size.ok_or_else(|| from_paging(paging::Error::ZeroSize))
}

/// It holds nothing once it is closed.
#[pyclass(module = "tiebreak._native")]
pub struct Scan(Option<paging::Scan>);

#[pymethods]
impl Scan {
    fn next_batch(&mut self) -> PyResult<Conversation> {
        Ok(Conversation::new(self.0.as_mut().ok_or_else(closed)?.next_batch()))
    }

    fn close(&mut self) -> PyResult<Conversation> {
        Ok(Conversation::new(self.0.take().ok_or_else(closed)?.close()))
    }
}

fn closed() -> PyErr {
    errors::other("the scan is closed")
}

/// A conversation of the library, whatever its result.
trait JsonConversation: Send {
    fn step(&mut self) -> PyResult<Step<Vec<u8>>>;
    fn receive(&mut self, status: u16, body: &[u8]);
    fn fail(&mut self, error: PyErr);
}

impl<T: Serialize> JsonConversation for paging::Conversation<T> {
    fn step(&mut self) -> PyResult<Step<Vec<u8>>> {
        Ok(match self.step().map_err(from_paging)? {
            Step::Send(request) => Step::Send(request),
            Step::Done(result) => Step::Done(serde_json::to_vec(&result).map_err(errors::other)?),
        })
    }

    fn receive(&mut self, status: u16, body: &[u8]) {
        self.receive(status, body);
    }

    fn fail(&mut self, error: PyErr) {
        self.fail(error);
    }
}

#[pyclass(frozen, module = "tiebreak._native")]
pub struct Conversation(Mutex<Box<dyn JsonConversation>>);

#[derive(IntoPyObject)]
enum Next<'py> {
    Request(&'static str, String, Bound<'py, PyBytes>),
    Result(Vec<u8>),
}

impl Conversation {
    fn new(conversation: impl JsonConversation + 'static) -> Self {
        Self(Mutex::new(Box::new(conversation)))
    }

    /// Runs `work` without the GIL, since reading a reply can take a while.
    fn with<T: Send>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&mut dyn JsonConversation) -> T + Send,
    ) -> PyResult<T> {
        let mut guard = self.0.lock_py_attached(py).map_err(errors::other)?;
        let conversation = &mut **guard;
        Ok(py.detach(|| work(conversation)))
    }
}

#[pymethods]
impl Conversation {
    /// The method, target and body of the next request, or else the result.
    fn step<'py>(&self, py: Python<'py>) -> PyResult<Next<'py>> {
        let describe = |request: Request| {
            Next::Request(
                request.method(),
                request.path_and_query(),
                PyBytes::new(py, request.body()),
            )
        };
        Ok(match self.with(py, |conversation| conversation.step())?? {
            Step::Send(request) => describe(request),
            Step::Done(json) => Next::Result(json),
        })
    }

    fn receive(&self, py: Python<'_>, status: u16, body: &[u8]) -> PyResult<()> {
        self.with(py, |conversation| conversation.receive(status, body))
    }

    fn fail(&self, error: Bound<'_, PyAny>) -> PyResult<()> {
        let (py, error) = (error.py(), PyErr::from_value(error));
        self.with(py, |conversation| conversation.fail(error))
    }
}
