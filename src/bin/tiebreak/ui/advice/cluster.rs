//! Advice for the errors of connecting to a cluster, and for an index that is refused.

use tiebreak::{
    cluster::{Error, LoadError, NetworkFailure, Refusal},
    text::quoted,
};

pub fn advice(error: &(dyn std::error::Error + 'static)) -> Option<String> {
    if let Some(LoadError::Cluster(inner)) = error.downcast_ref() {
        return advice(inner);
    }
    let advice = match error.downcast_ref()? {
        Error::Refused { reason, .. } => return for_refusal(reason),
        Error::Unreachable { failure: NetworkFailure::Certificate, .. } => {
            "for a cluster with an authority of its own, give --ca-cert"
        }
        Error::Unreachable { failure: NetworkFailure::Timeout, .. } => {
            "to wait longer, raise --timeout"
        }
        Error::UnknownServer(_) => "or name the server, as in --server opensearch:2.19",
        _ => return None,
    };
    Some(advice.to_owned())
}

fn for_refusal(refusal: &Refusal) -> Option<String> {
    let advice = match refusal {
        Refusal::OtherScheme { .. } => {
            "to use its scheme, leave out --id, --hash, --key and --field; to change the id, give \
             the new --id with a new --field"
        }
        Refusal::InstalledOtherwise(_) => "run tiebreak uninstall, and then this again",
        Refusal::NoIdField { .. } => "name the id with --id",
        Refusal::KeyField { .. } => "choose another --field",
        Refusal::StampedOtherwise { .. } => {
            "give the flags that it was stamped with, or choose another --field; if only some keys \
             are wrong, tiebreak backfill --repair rewrites them"
        }
        Refusal::WouldRewrite(_) => "pass --allow-rewrite to accept that",
        Refusal::WouldRerun(_) => "run backfill without --on-cluster",
        Refusal::ExternalVersions(_) => "pass --allow-version-bump if none will",
        Refusal::HashNotOnServer(_) | Refusal::ScriptFailed(_) => {
            "use load, or backfill without --on-cluster"
        }
        Refusal::NoPolicy => {
            "choose --without-id skip (leave them to backfill), reject (fail them) or assign \
             (only if no writer sends bulk upserts)"
        }
        Refusal::CannotAssign(_) => "choose --without-id skip or reject",
        Refusal::SharedTemplate { .. } => {
            "name them all with a pattern, or pass --template shared to change it for all, or \
             --template none to leave it"
        }
        Refusal::ManagedTemplate { custom: Some(custom), .. } => {
            return Some(format!(
                "install with --template none, and then put the key's mapping and the index's \
                 index.final_pipeline into the component template {}, which applies to every \
                 index whose template has it",
                quoted(custom)
            ));
        }
        Refusal::ManagedTemplate { custom: None, .. } => {
            "copy it to a template of your own with a higher priority, or pass --template none"
        }
        _ => return None,
    };
    Some(advice.to_owned())
}
