//! Reads one page again and again through the library, as a web service does, for `pages.py`.
//!
//! It prints the ids of the page, or for `explain` the server's account of its request.

use std::{env, error::Error, fs};

use tiebreak::{
    cluster::{Address, Client, IndexSource},
    mongo::{
        self, CollectionSource, Filter, Login,
        driver::bson::{RawDocumentBuf, doc},
    },
    paging::{Fetch, PageIndex, Pager, Search, Source},
};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const SORT: &str = "total:desc";
const SIZE: usize = 100;

fn repeat(times: usize, read: impl Fn() -> Result<Vec<String>>) -> Result<String> {
    let ids = (0..times).try_fold(Vec::new(), |_, _| read())?;
    Ok(ids.join("\n"))
}

fn read(
    pager: &Pager<impl Source>,
    index: &PageIndex,
    way: &str,
    number: u64,
) -> Result<Vec<String>> {
    if way == "checked" {
        index.accuracy(pager.source())?;
    }
    let found = if way == "walk" { pager.numbered(number) } else { pager.indexed(index, number) };
    Ok(found?.page.hits.into_iter().map(|hit| hit.id).collect())
}

fn main() -> Result<()> {
    let arguments: Vec<_> = env::args().skip(1).collect();
    let [url, index, way, number, times] = &arguments[..] else {
        return Err("usage: page-reader URL PAGE_INDEX WAY PAGE TIMES".into());
    };
    let (index, number, times) =
        (PageIndex::from_bytes(&fs::read(index)?)?, number.parse()?, times.parse()?);
    if !url.starts_with("mongodb") {
        let (address, name) = Address::with_index(url)?;
        let client = Client::builder(address).connect()?;
        let pager =
            Pager::new(IndexSource::open(&client, Search::new(name, SORT.parse()?))?, SIZE)?;
        println!("{}", repeat(times, || read(&pager, &index, way, number))?);
        return Ok(());
    }

    let database = mongo::connect(url, Login::default())?;
    let source = CollectionSource::open(&database, "orders", Filter::default(), SORT.parse()?)?;
    let pager = Pager::new(&source, SIZE)?;
    let skip = || {
        let orders = database.collection::<RawDocumentBuf>("orders");
        let find = orders.find(doc! {}).sort(doc! {"total": -1, "_id": 1});
        let found = find.skip((number - 1) * SIZE as u64).limit(SIZE as i64).run()?;
        found.map(|document| Ok(document?.get_str("_id")?.to_owned())).collect()
    };
    let printed = match way.as_str() {
        "skip" => repeat(times, skip)?,
        "explain" => {
            let page = pager.indexed(&index, number)?.page;
            let explain = |cursor| source.explain(Fetch::new(cursor, SIZE));
            let both = page.next.iter().chain(&page.previous).map(explain);
            serde_json::to_string(&both.collect::<std::result::Result<Vec<_>, _>>()?)?
        }
        way => repeat(times, || read(&pager, &index, way, number))?,
    };
    println!("{printed}");
    Ok(())
}
