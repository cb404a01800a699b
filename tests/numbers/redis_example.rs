//! The example that keeps a page index in Redis, on a real one.

#[allow(dead_code, reason = "its main is not called")]
#[path = "../../examples/redis_page_index.rs"]
mod example;

use redis::Commands;

use crate::{
    cluster::{document, fill, open, put},
    support::{each_server, provided},
};

#[test]
fn the_index_is_kept_in_redis_until_it_has_drifted_by_a_page() {
    let Some(redis_url) = provided("TIEBREAK_TEST_REDIS") else { return };
    each_server(|site| {
        let order = fill(site, 2500, document);
        let mut cache = redis::Client::open(redis_url.as_str()).unwrap().get_connection().unwrap();
        let key = example::cache_key(&open(site, "group"));
        let run =
            || example::run(&[redis_url.clone(), site.url(), "group".into(), "60".into()]).unwrap();
        let ids: Vec<_> = order[1180..1200].iter().map(u64::to_string).collect();

        cache.set::<_, _, ()>(&key, "not an index").unwrap();
        assert_eq!(run(), format!("page 60 of 125 (Exact)\n{ids:?}"));
        let kept: Vec<u8> = cache.get(&key).unwrap();
        assert!(kept.starts_with(b"TBPI") && cache.ttl::<_, i64>(&key).unwrap() > 0);

        put(site, 2501, &document(2501));
        assert_eq!(run(), format!("page 60 of 125 (Stale {{ net_change: 1 }})\n{ids:?}"));
        assert_eq!(cache.get::<_, Vec<u8>>(&key).unwrap(), kept);

        (2502..2521).for_each(|n| put(site, n, &document(n)));
        assert!(run().starts_with("page 60 of 126 (Exact)"));
        assert_ne!(cache.get_del::<_, Vec<u8>>(&key).unwrap(), kept);
    });
}
