//! The Rust examples of the README and the manual, run as doctests.

#[doc = include_str!("../README.md")]
struct Readme;

#[doc = include_str!("../docs/reference/report.md")]
struct Report;

#[doc = include_str!("../docs/reference/connecting.md")]
struct Connecting;

#[doc = include_str!("../docs/reference/diff.md")]
struct Diff;

#[doc = include_str!("../docs/reference/exporting.md")]
struct Exporting;

#[doc = include_str!("../docs/reference/loading.md")]
struct Loading;

#[doc = include_str!("../docs/reference/page-numbers.md")]
struct PageNumbers;

#[doc = include_str!("../docs/guides/paging.md")]
struct Paging;

#[doc = include_str!("../docs/reference/stamping.md")]
struct Stamping;

#[doc = include_str!("../docs/guides/async-rust.md")]
struct AsyncRust;
