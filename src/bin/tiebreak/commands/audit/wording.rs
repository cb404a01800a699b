//! An audit in words.

use std::fmt::Write;

#[cfg(feature = "mongodb")]
use tiebreak::mongo::CollectionAudit;
use tiebreak::{
    audit::{Audit, FileAudit, Fix},
    cluster::{IndexAudit, IndexKeys, Tiebreaker},
    paging::Sort,
    text::{counted, grouped, quoted},
};

use crate::ui::terminal::{is_hidden, json_escaped};

/// The most characters of a group's values that are shown.
const SHOWN_CHARACTERS: usize = 120;

pub fn ties(audit: &Audit, sort: &Sort) -> String {
    ties_under("search_after", audit, sort)
}

/// `method` is the plain way of paging that loses them.
fn ties_under(method: &str, audit: &Audit, sort: &Sort) -> String {
    let (documents, sort) = (counted(audit.documents, "document"), shown(&sort.to_string()));
    if audit.safe {
        return format!("safe: no ties among {documents} by {sort}, so {method} loses none\n");
    }
    let size = grouped(audit.size);
    let mut text = match audit.lost {
        0 => format!(
            "unsafe: by {sort}, {method} loses none of {documents} at {size} a page, but only by luck\n"
        ),
        lost => format!(
            "unsafe: by {sort}, {method} loses {} of {documents} at {size} a page\n",
            grouped(lost)
        ),
    };
    text += &format!(
        "{} tie, in {}; the largest has {}\n",
        counted(audit.tied_documents, "document"),
        counted(audit.tie_groups, "group"),
        grouped(audit.largest_group)
    );
    let rows = audit.examples.iter().map(|group| {
        let mut values: String = group.values.get().chars().take(SHOWN_CHARACTERS).collect();
        values.extend((values.len() < group.values.get().len()).then_some('…'));
        ([group.page, group.documents, group.lost].map(grouped), shown(&values))
    });
    let header = (["page", "tied", "lost"].map(str::to_owned), "sort values".to_owned());
    let rows: Vec<_> = [header].into_iter().chain(rows).collect();
    let width =
        rows.iter().flat_map(|(numbers, _)| numbers).map(String::len).max().unwrap_or(0) + 2;
    if rows.len() > 1 {
        text.push('\n');
        for ([page, tied, lost], values) in rows {
            let _ = writeln!(text, "{page:>width$}{tied:>width$}{lost:>width$}  {values}");
        }
    }
    text
}

/// `stamp` is the command that gives keys, unless every document has one.
fn fix(audit: &Audit, fix: Option<&Fix>, stamp: Option<&str>) -> String {
    match (fix, stamp) {
        _ if audit.safe => String::new(),
        (Some(fix), _) => {
            let first = stamp.map(|stamp| format!("add the key with tiebreak {stamp}, and "));
            format!("\nfix: {}end the sort with the key\n{}", first.unwrap_or_default(), clause(fix))
        }
        (None, Some(stamp)) => format!("\nfix: some documents have no key; run tiebreak {stamp}\n"),
        (None, None) => {
            "\nfix: keys repeat, so ids do; tiebreak report names them, and tiebreak page copes with them\n"
                .to_owned()
        }
    }
}

pub fn advice_for_files(FileAudit { audit, stamped, fix: clause, .. }: &FileAudit) -> String {
    fix(audit, clause.as_ref(), (*stamped < audit.documents).then_some("stamp"))
}

pub fn advice_for_index(found: &IndexAudit) -> String {
    let mut text: String = found.indices.iter().map(keys).collect();
    if let Some(Tiebreaker { fields, tied_documents, lost, .. }) = &found.tiebreaker {
        let fields = fields.iter().map(|field| quoted(field)).collect::<Vec<_>>().join(" and ");
        if let (0, Some(fix)) = (tied_documents, &found.fix) {
            return format!(
                "{text}\nfix: end the sort with {fields}, which leaves no ties\n{}",
                clause(fix)
            );
        }
        text += &format!(
            "\nnot unique: with {fields} at the end, {} still tie and search_after loses {}\n",
            counted(*tied_documents, "document"),
            grouped(*lost)
        );
    }
    let lacks_keys = found.indices.iter().any(|index| index.stamped < index.documents);
    text + &fix(&found.audit, found.fix.as_ref(), lacks_keys.then_some("backfill"))
}

fn clause(fix: &Fix) -> String {
    format!("  \"sort\": {}\n", shown(&fix.clause.to_string()))
}

fn keys(index: &IndexKeys) -> String {
    let mapping = index.mapping.iter().map(|(field, kind)| {
        format!("{} is {}", quoted(field), kind.as_deref().unwrap_or("not mapped"))
    });
    let scheme = match (index.is_recorded, index.sampled) {
        (true, _) => index.scheme.clone(),
        (false, 0) => "none recorded".to_owned(),
        (false, _) => format!("none recorded; tried {}", index.scheme),
    };
    let mut text = format!(
        "\nindex {}\n  keys     {} of {}\n  mapping  {}\n  scheme   {}\n",
        quoted(&index.index),
        grouped(index.stamped),
        counted(index.documents, "document"),
        shown(&mapping.collect::<Vec<_>>().join(", ")),
        shown(&scheme),
    );
    if index.sampled > 0 {
        let ids = index.wrong_ids.iter().map(|id| quoted(id)).collect::<Vec<_>>().join(", ");
        let verdict = match index.wrong {
            0 => "all right".to_owned(),
            wrong => format!("{} wrong, such as {ids}", grouped(wrong)),
        };
        text += &format!("  sample   {} recomputed, {verdict}\n", counted(index.sampled, "key"));
    }
    text
}

#[cfg(feature = "mongodb")]
pub fn collection(
    CollectionAudit { audit, mixed_fields, fix, .. }: &CollectionAudit,
    sort: &Sort,
) -> String {
    let mut text = match audit.safe || audit.tie_groups > 0 {
        true => ties_under("a plain $gt or $lt", audit, sort),
        false => "unsafe: no documents tie, but the sort's values are of mixed types\n".to_owned(),
    };
    if audit.safe {
        return text;
    }
    let fix = shown(&serde_json::to_string(fix).unwrap_or_default());
    if mixed_fields.is_empty() {
        return format!(
            "{text}\nfix: end the sort with _id, and compare that too\n  sort: {fix}\n"
        );
    }
    let fields: Vec<_> = mixed_fields.iter().map(|field| quoted(field)).collect();
    text += &format!(
        "\nmixed types, nulls or NaN in {}: $gt and $lt never leave one type, which can lose \
         more than is counted here\n",
        fields.join(" and ")
    );
    format!(
        "{text}\nfix: page along an index with min() and max(), as tiebreak page does\n  index: {fix}\n"
    )
}

/// `text` with JSON's escapes for what could drive a terminal or pass for other text.
fn shown(text: &str) -> String {
    json_escaped(text, is_hidden)
}
