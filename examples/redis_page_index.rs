//! Numbered pages for a web service whose instances share a page index through Redis.
//!
//!     cargo run --example redis_page_index -- redis://localhost http://localhost:9200/orders total:desc 40

use std::{env, error::Error};

use redis::Commands;
use tiebreak::{
    cluster::{Address, Client, IndexSource},
    paging::{Accuracy, NumberedPage, PageIndex, Pager, Search, Source},
};

const PAGE_SIZE: usize = 20;

/// An index expires, so numbers are never older than this, however the source was written.
const KEEP_SECONDS: u64 = 3600;

/// Each source, query and sort has an index of its own.
pub fn cache_key(source: &impl Source) -> String {
    source.binding().0.iter().fold("page-index:".into(), |key, byte| format!("{key}{byte:02x}"))
}

/// The page, and how far its number can be trusted.
pub fn numbered_page(
    cache: &mut redis::Connection,
    source: &impl Source,
    number: u64,
) -> Result<(NumberedPage, Accuracy), Box<dyn Error>> {
    let key = cache_key(source);
    let cached: Option<Vec<u8>> = cache.get(&key)?;
    // What cannot be read is no worse than a miss.
    let cached = cached.and_then(|bytes| PageIndex::from_bytes(&bytes).ok());
    let judged = |index: PageIndex| index.accuracy(source).map(|accuracy| (index, accuracy));
    // A drift of less than a page is not worth a pass over the source.
    let is_near_enough = |(_, accuracy): &(PageIndex, Accuracy)| match accuracy {
        Accuracy::Stale { net_change } => net_change.unsigned_abs() < PAGE_SIZE as u64,
        _ => true,
    };
    let (index, accuracy) = match cached.map(judged).transpose()?.filter(is_near_enough) {
        Some(kept) => kept,
        None => {
            let index = PageIndex::build(source)?;
            cache.set_ex::<_, _, ()>(&key, index.to_bytes(), KEEP_SECONDS)?;
            judged(index)?
        }
    };
    Ok((Pager::new(source, PAGE_SIZE)?.indexed(&index, number)?, accuracy))
}

/// Gives the lines to print.
pub fn run(arguments: &[String]) -> Result<String, Box<dyn Error>> {
    let [redis_url, index_url, sort, number] = arguments else {
        return Err("usage: redis_page_index REDIS_URL INDEX_URL SORT PAGE".into());
    };
    let (address, name) = Address::with_index(index_url)?;
    let client = Client::builder(address).connect()?;
    let source = IndexSource::open(&client, Search::new(name, sort.parse()?))?;
    let mut cache = redis::Client::open(redis_url.as_str())?.get_connection()?;

    let (found, accuracy) = numbered_page(&mut cache, &source, number.parse()?)?;
    let ids: Vec<_> = found.page.hits.iter().map(|hit| &hit.id).collect();
    Ok(format!("page {number} of {} ({accuracy:?})\n{ids:?}", found.pages.unwrap_or(1)))
}

fn main() -> Result<(), Box<dyn Error>> {
    println!("{}", run(&env::args().skip(1).collect::<Vec<_>>())?);
    Ok(())
}
