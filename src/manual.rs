//! The Rust examples of the README and the manual, run as doctests.

#[doc = include_str!("../README.md")]
struct Readme;

#[doc = include_str!("../docs/choosing-a-hasher.md")]
struct ChoosingAHasher;

#[doc = include_str!("../docs/connecting.md")]
struct Connecting;

#[doc = include_str!("../docs/exporting.md")]
struct Exporting;

#[doc = include_str!("../docs/loading.md")]
struct Loading;

#[doc = include_str!("../docs/page-numbers.md")]
struct PageNumbers;

#[doc = include_str!("../docs/paging.md")]
struct Paging;

#[doc = include_str!("../docs/stamping.md")]
struct Stamping;
