//! Ties in words. They are all that the audit of a file or a collection finds.

use std::fmt::Write;

use tiebreak::{
    audit::{Audit, FileAudit},
    paging::Sort,
    text::{counted, grouped},
};
#[cfg(feature = "mongodb")]
use tiebreak::{mongo::CollectionAudit, text::quoted};

use crate::ui::terminal::{is_hidden, json_escaped};

/// The most characters of a group's values that are shown.
const SHOWN_CHARACTERS: usize = 120;

pub fn describe_files(found: &FileAudit, sort: &Sort) -> String {
    let (audit, sort) = (&found.audit, shown(&sort.to_string()));
    if audit.safe {
        return format!(
            "safe: no ties among {} by {sort}, so ties lose none\n\
             a server can also lose documents by itself, so audit the index with --body too\n",
            counted(audit.documents, "document")
        );
    }
    let lacks_keys = found.stamped < audit.documents;
    let fix = match &found.fix {
        Some(fix) => format!(
            "{}end the sort with the key\n  \"sort\": {}",
            if lacks_keys { "add the key with tiebreak stamp, and " } else { "" },
            shown(&fix.clause.to_string())
        ),
        None if lacks_keys => "some documents have no key; run tiebreak stamp".to_owned(),
        None => {
            "keys repeat, so ids do; tiebreak report names them, and tiebreak page copes with them"
                .to_owned()
        }
    };
    format!("{}{}\nfix: {fix}\n", loss("search_after", audit, &sort), groups(audit))
}

/// The verdict on a sort that is not safe. `method` is the plain way of paging.
pub fn loss(method: &str, audit: &Audit, sort: &str) -> String {
    let pages =
        format!("{} at {} a page", counted(audit.documents, "document"), grouped(audit.size));
    match audit.lost {
        0 => format!("unsafe: by {sort}, {method} loses none of {pages}, but only by luck\n"),
        lost => format!("unsafe: by {sort}, {method} loses {} of {pages}\n", grouped(lost)),
    }
}

/// How many documents tie, and a table of the groups that lose most.
pub fn groups(audit: &Audit) -> String {
    let mut text = format!(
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

#[cfg(feature = "mongodb")]
pub fn describe_collection(
    CollectionAudit { audit, mixed_fields, fix, .. }: &CollectionAudit,
    sort: &Sort,
) -> String {
    let (method, sort) = ("a plain $gt or $lt", shown(&sort.to_string()));
    if audit.safe {
        let documents = counted(audit.documents, "document");
        return format!("safe: no ties among {documents} by {sort}, so {method} loses none\n");
    }
    let mut text = if audit.tie_groups > 0 {
        loss(method, audit, &sort) + &groups(audit)
    } else {
        "unsafe: no documents tie, but the sort's values are of mixed types\n".to_owned()
    };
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
pub fn shown(text: &str) -> String {
    json_escaped(text, is_hidden)
}
