//! Opening and closing points in time, in the dialect of each product.

use serde::Deserialize;
use serde_json::json;

use super::{
    Product, Request,
    plan::Plan,
    reply::Shards,
    transport::{Retry, Transport, parse_json},
};
use crate::paging::{Error, Result};

/// A point in time over every shard.
#[derive(Clone, Debug, Deserialize)]
pub(crate) struct PointInTime {
    #[serde(alias = "pit_id")]
    pub id: String,
    #[serde(rename = "_shards")]
    pub shards: Option<Shards>,
}

impl Plan {
    /// Fails with [`Error::NoSnapshot`] if the server is too old, the account may not open one, or
    /// too many are open. The caller may have another way.
    ///
    /// Requests with the same `preference` go to the same copy of each shard.
    pub async fn open_point_in_time(
        &self,
        transport: &impl Transport,
        preference: Option<&str>,
    ) -> Result<PointInTime> {
        let name = self.search.name.as_str();
        let mut request = match self.server.product() {
            Product::Elasticsearch => Request::post(&[name, "_pit"]),
            Product::OpenSearch => Request::post(&[name, "_search", "point_in_time"])
                .parameter("allow_partial_pit_creation", false),
        };
        request = request.parameter("keep_alive", self.search.keep_alive_text());
        if let Some(preference) = preference {
            request = request.parameter("preference", preference);
        }
        let opened: PointInTime =
            match transport.exchange(&request, Retry::UnlessRefused, parse_json).await {
                Ok(opened) => opened,
                Err(failure)
                    if failure.refusal.as_ref().is_some_and(|each| !each.is_from_gateway()) =>
                {
                    return Err(Error::NoSnapshot(failure.error.to_string()));
                }
                Err(failure) => return Err(failure.into()),
            };
        // Its searches would report no failure, and lack the other shards' documents.
        if let Some(shortfall) =
            opened.shards.as_ref().and_then(|shards| shards.shortfall("shards"))
        {
            self.close_point_in_time(transport, &opened.id).await;
            return Err(Error::Incomplete(format!("the point in time is partial: {shortfall}")));
        }
        Ok(opened)
    }

    /// If this fails, the point in time expires.
    pub async fn close_point_in_time(&self, transport: &impl Transport, id: &str) {
        let request = match self.server.product() {
            Product::Elasticsearch => Request::delete(&["_pit"]).json(&json!({"id": id})),
            Product::OpenSearch => {
                Request::delete(&["_search", "point_in_time"]).json(&json!({"pit_id": [id]}))
            }
        };
        let _ = transport.exchange(&request, Retry::Never, |_| Ok(())).await;
    }
}
