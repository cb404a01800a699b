//! The Rust examples of the README and the manual, run as doctests.

#[doc = include_str!("../README.md")]
struct Readme;

#[doc = include_str!("../docs/page-numbers.md")]
struct PageNumbers;

#[cfg(feature = "cluster")]
#[doc = include_str!("../docs/paging.md")]
struct Paging;

#[cfg(feature = "cluster")]
#[doc = include_str!("../docs/exporting.md")]
struct Exporting;
