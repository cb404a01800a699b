//! An HTTP server on loopback that a test scripts: to put faults between the command and a real
//! server, to act at an exact point of a run, or to stand in for a server that cannot be had.

use std::{
    collections::BTreeMap,
    io::{BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    sync::{Arc, Mutex},
    thread,
};

use serde_json::Value;

use super::http;

#[derive(Clone, Debug)]
pub struct Call {
    pub method: String,
    /// With the query.
    pub path: String,
    /// Names are in lower case.
    pub headers: BTreeMap<String, String>,
    pub body: Vec<u8>,
}

impl Call {
    pub fn text(&self) -> &str {
        str::from_utf8(&self.body).unwrap()
    }

    /// Whether it is a bulk request that can write.
    pub fn is_bulk(&self) -> bool {
        self.path.contains("/_bulk") && !self.is_probe()
    }

    /// Whether it is the update of an absent document with which a backfill tests its account.
    pub fn is_probe(&self) -> bool {
        self.path.contains("/_bulk")
            && String::from_utf8_lossy(&self.body).contains("tiebreak-probe-")
    }

    /// Passes it on, and hangs up if the server does not answer.
    pub fn forward(&self, server: &str) -> Answer {
        let reply = http(&self.method, &format!("{server}{}", self.path), &self.body);
        reply.map_or(Answer::HangUp, |(status, body)| Answer::Reply(status, body))
    }
}

pub enum Answer {
    Reply(u16, String),
    Redirect(String),
    HangUp,
    /// Half of a reply, and then the connection closes.
    CutOff,
    /// Nothing, until the client gives up.
    Silence,
}

impl Answer {
    pub fn ok(body: Value) -> Self {
        Self::Reply(200, body.to_string())
    }

    pub fn json(&self) -> Value {
        let Self::Reply(_, body) = self else { panic!("there was no reply") };
        serde_json::from_str(body).unwrap()
    }
}

pub struct Proxy {
    pub url: String,
    calls: Arc<Mutex<Vec<Call>>>,
}

impl Proxy {
    pub fn start(answer: impl Fn(&Call) -> Answer + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let calls = Arc::new(Mutex::new(Vec::new()));
        let log = calls.clone();
        let answer = Arc::new(move |call: &Call| {
            log.lock().unwrap().push(call.clone());
            answer(call)
        });
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let answer = answer.clone();
                thread::spawn(move || serve(stream, &*answer));
            }
        });
        Self { url, calls }
    }

    /// Stands before a real server. `answer` gets the bulk requests, numbered from 0, and a way to
    /// pass one on.
    pub fn on_bulk(
        server: &str,
        answer: impl Fn(usize, &Call, &dyn Fn(&Call) -> Answer) -> Answer + Send + Sync + 'static,
    ) -> Self {
        let (server, numbers) = (server.to_owned(), Mutex::new(0..));
        Self::start(move |call| {
            if !call.is_bulk() {
                return call.forward(&server);
            }
            let number = numbers.lock().unwrap().next().unwrap();
            answer(number, call, &|call| call.forward(&server))
        })
    }

    pub fn to(&self, index: &str) -> String {
        format!("{}/{index}", self.url)
    }

    pub fn calls(&self) -> Vec<Call> {
        self.calls.lock().unwrap().clone()
    }
}

fn serve(stream: TcpStream, answer: &dyn Fn(&Call) -> Answer) -> Option<()> {
    stream.set_nodelay(true).ok()?;
    let mut reader = BufReader::new(&stream);
    loop {
        let head: Vec<_> = reader
            .by_ref()
            .lines()
            .map_while(Result::ok)
            .take_while(|line| !line.is_empty())
            .collect();
        let mut words = head.first()?.split(' ').map(str::to_owned);
        let headers = head[1..].iter().filter_map(|line| line.split_once(": "));
        let headers: BTreeMap<_, _> =
            headers.map(|(name, value)| (name.to_lowercase(), value.to_owned())).collect();
        let mut body =
            vec![0; headers.get("content-length").map_or(0, |length| length.parse().unwrap())];
        reader.read_exact(&mut body).ok()?;
        let reply =
            match answer(&Call { method: words.next()?, path: words.next()?, headers, body }) {
                Answer::Reply(status, body) => {
                    format!("{status} -\r\ncontent-length: {}\r\n\r\n{body}", body.len())
                }
                Answer::Redirect(url) => {
                    format!("307 -\r\nlocation: {url}\r\ncontent-length: 0\r\n\r\n")
                }
                Answer::HangUp => return None,
                Answer::CutOff => {
                    return (&stream)
                        .write_all(b"HTTP/1.1 200 -\r\ncontent-length: 99\r\n\r\n{\"it")
                        .ok();
                }
                Answer::Silence => return reader.read_to_end(&mut Vec::new()).ok().map(drop),
            };
        (&stream).write_all(format!("HTTP/1.1 {reply}").as_bytes()).ok()?;
    }
}
