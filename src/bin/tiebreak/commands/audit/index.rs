//! The audit of an index in words.

use tiebreak::{
    cluster::{Cause, IndexAudit, IndexKeys, Replay, Tiebreaker},
    text::{counted, grouped, quoted},
};

use super::ties::{self, shown};

pub fn describe(found: &IndexAudit) -> String {
    let mut text = verdict(found) + &coverage(&found.replay, found.audit.documents);
    if found.replay.lost_from_other_starts > 0 {
        let lost = counted(found.replay.lost_from_other_starts, "document");
        text += &format!("a spot check from another cursor lost {lost} to the server\n");
    }
    if found.meets_known_fault {
        text +=
            "the server skips documents on this kind of field, depending on the index's segments\n";
    }
    if let Some(failure) = &found.replay.shard_failure {
        text += &format!("some shards failed, which most clients pass over: {}\n", shown(failure));
    }
    if let Some(cause) = cause(found) {
        text += &format!("cause: {cause}\n");
    }
    if found.audit.tie_groups > 0 {
        text += &ties::groups(&found.audit);
    }
    text += &match found.audit.documents.saturating_sub(found.stamped) {
        0 => "\nevery match has a key\n".to_owned(),
        lacking => format!("\nno key on {} of the matches\n", grouped(lacking)),
    };
    text.extend(found.indices.iter().map(keys));
    for warning in &found.warnings {
        text += &format!("\nnote: {}\n", shown(&warning.to_string()));
    }
    if !found.audit.safe {
        text += &fix(found);
    } else if found.relies_on_missing_keys {
        text +=
            "\nfix: the sort relies on the key; stamp every writer, and run tiebreak backfill\n";
    }
    text
}

fn verdict(IndexAudit { audit, replay, sort, relies_on_missing_keys, .. }: &IndexAudit) -> String {
    let (documents, sort) = (counted(audit.documents, "document"), shown(sort));
    if let Some(error) = &replay.error {
        let what = if replay.never_answered {
            "the server never answers a page".to_owned()
        } else if sort == "_score:desc" {
            "the server refuses search_after on _score alone".to_owned()
        } else {
            format!("a page fails with {}", shown(error))
        };
        let lost = match audit.lost {
            lost @ 1.. if replay.is_whole_walk => {
                format!(", so {} of {documents} never come", grouped(lost))
            }
            _ => String::new(),
        };
        format!("unsafe: by {sort}, {what}{lost}\n")
    } else if audit.safe && *relies_on_missing_keys {
        format!("at risk: no ties among {documents} by {sort}, but some have no key\n")
    } else if audit.safe && replay.covered < audit.documents {
        format!(
            "no loss found: no ties among {documents} by {sort}, and the sampled pages lost none\n"
        )
    } else if audit.safe {
        format!("safe: no ties among {documents} by {sort}, and the replay lost none\n")
    } else if audit.lost == 0 && replay.repeated > 0 {
        format!("unsafe: by {sort}, search_after repeats some of {documents}\n")
    } else {
        ties::loss("search_after", audit, &sort)
    }
}

fn coverage(replay: &Replay, documents: u64) -> String {
    let pages = counted(replay.pages, "page");
    let repeats = match replay.repeated {
        0 => String::new(),
        repeated => format!("; {} came twice", counted(repeated, "hit")),
    };
    if replay.is_whole_walk {
        format!("replayed {pages} as written{repeats}\n")
    } else if replay.covered == documents {
        format!("replayed {pages} as written, each checked by itself{repeats}\n")
    } else {
        format!(
            "replayed {pages} from across the order, which cover {}{repeats}; --full replays all\n",
            share(replay, documents)
        )
    }
}

fn share(replay: &Replay, documents: u64) -> String {
    // Rounded down, so that a part is never shown as the whole.
    let tenths = u128::from(replay.covered) * 1000 / u128::from(documents.max(1));
    format!("{} ({}.{} %)", counted(replay.covered, "document"), tenths / 10, tenths % 10)
}

fn cause(found: &IndexAudit) -> Option<String> {
    Some(match found.cause? {
        Cause::Ties => "ties".to_owned(),
        Cause::Server => "the server, since nothing ties".to_owned(),
        _ => format!("ties and the server; ties alone would lose {}", grouped(found.lost_to_ties)),
    })
}

fn fix(found: &IndexAudit) -> String {
    let mut text = String::new();
    let names = |fields: &[String]| {
        fields.iter().map(|field| quoted(field)).collect::<Vec<_>>().join(" and ")
    };
    let lacks_keys = found.stamped < found.audit.documents;
    let change = match &found.tiebreaker {
        _ if found.audit.tie_groups == 0 => "change the request".to_owned(),
        Some(named) if named.tied_documents == 0 => {
            format!("end the sort with {}, which leaves no ties", names(&named.fields))
        }
        _ if lacks_keys => "add the key with tiebreak backfill, and audit again".to_owned(),
        _ if found.fix.as_ref().is_some_and(|fix| fix.sort.ends_with("_script:asc")) => {
            "keys repeat, so end the sort with the key and a script".to_owned()
        }
        _ => "end the sort with the key".to_owned(),
    };
    if let Some(Tiebreaker { fields, tied_documents: tied @ 1.., lost, .. }) = &found.tiebreaker {
        text += &format!(
            "\nnot unique: with {} at the end, {} still tie and search_after loses {}\n",
            names(fields),
            counted(*tied, "document"),
            grouped(*lost)
        );
    }
    let needs_backfill = change.contains("backfill");
    let (Some(body), Some(fixed)) = (&found.fixed_body, &found.fixed_replay) else {
        let advice = if needs_backfill {
            &change
        } else {
            "none found; each change that was tried has a fault too"
        };
        return format!("{text}\nfix: {advice}\n");
    };
    text += &format!("\nfix: {change}\n");
    if needs_backfill {
        text += "until then, a script can order the ties:\n";
    }
    let replayed = if fixed.covered == found.audit.documents {
        "replayed with no loss".to_owned()
    } else {
        format!("no loss in pages that cover {}", share(fixed, found.audit.documents))
    };
    let before = match found.replay.pages {
        0 => String::new(),
        _ => format!("{:.1} ms before, and ", found.replay.page_ms),
    };
    format!(
        "{text}  {}\n{replayed}; a page takes {before}{:.1} ms with the fix\n",
        shown(body.get()),
        fixed.page_ms
    )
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
