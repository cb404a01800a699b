//! Usage: page-walk library|bare SERVER INDEX PAGES. Walks pages of 100, and prints the hits seen
//! and the last one's id.
//!
//! `bare` is the least that any client can do: it sends a plain request, and cuts the last sort
//! values out of the reply without parsing it.

use std::{env, error::Error};

use tiebreak::{
    cluster::{Address, Client, IndexSource},
    paging::{Pager, Search},
};

const SIZE: usize = 100;
const BODY: &str = r#""size":100,"track_total_hits":false,"sort":[{"created_at":{"order":"desc","missing":"_last"}},"tiebreak","tiebreak2"]"#;

type Walked = Result<(usize, String), Box<dyn Error>>;

fn through_library(server: &str, index: &str, pages: usize) -> Walked {
    let client = Client::builder(Address::new(server)?).connect()?;
    let search = Search::new(index, "created_at:desc".parse()?);
    let pager = Pager::new(IndexSource::open(&client, search)?, SIZE)?;
    let mut page = pager.first()?;
    let mut seen = page.hits.len();
    for _ in 1..pages {
        let link = page.next.ok_or("too few pages")?.to_string();
        page = pager.at(&link.parse()?)?;
        seen += page.hits.len();
    }
    Ok((seen, page.hits.pop().ok_or("an empty page")?.id))
}

fn bare(server: &str, index: &str, pages: usize) -> Walked {
    let agent = ureq::Agent::config_builder().accept_encoding("identity").build().new_agent();
    let (mut after, mut reply) = (String::new(), String::new());
    let last = |reply: &str, start: &str, end: char| {
        let value = reply.rsplit_once(start).and_then(|(_, rest)| rest.split_once(end));
        value.map(|(value, _)| value.to_owned()).ok_or("an empty page")
    };
    for _ in 0..pages {
        let request =
            agent.post(format!("{server}/{index}/_search")).content_type("application/json");
        reply = request.send(format!("{{{BODY}{after}}}"))?.body_mut().read_to_string()?;
        after = format!(r#","search_after":{}]"#, last(&reply, r#""sort":"#, ']')?);
    }
    Ok((pages * SIZE, last(&reply, r#""_id":""#, '"')?))
}

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<_> = env::args().skip(1).collect();
    let [way, server, index, pages] = &arguments[..] else {
        return Err("usage: page-walk library|bare SERVER INDEX PAGES".into());
    };
    let walk = if way == "bare" { bare } else { through_library };
    let (seen, id) = walk(server, index, pages.parse()?)?;
    println!("{seen} {id}");
    Ok(())
}
