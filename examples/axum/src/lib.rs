//! Paging from async Rust: an axum service over the official `opensearch` client.
//!
//! Serve it with `axum::serve(listener, router(client, "orders")?)`.

use axum::{
    Json, Router,
    extract::{Query, State},
    http::StatusCode,
    routing::get,
};
use futures_util::TryStreamExt;
use opensearch::{
    OpenSearch,
    http::{Method, headers::HeaderMap},
};
use serde::Deserialize;
use tiebreak::paging::{Cursor, Error, Page, Request, Search, Seek, Session};

/// Sends one of the pager's requests, and gives the reply's status and bytes.
pub async fn send(
    client: &OpenSearch,
    request: Request,
) -> Result<(u16, Vec<u8>), opensearch::Error> {
    let method = match request.method() {
        "GET" => Method::Get,
        "DELETE" => Method::Delete,
        "PUT" => Method::Put,
        _ => Method::Post,
    };
    let body = Some(request.body()).filter(|body| !body.is_empty());
    let (target, headers) = (request.path_and_query(), HeaderMap::new());
    let reply = client.send(method, &target, headers, None::<&()>, body, None).await?;
    Ok((reply.status_code().as_u16(), reply.bytes().await?.into()))
}

#[derive(Clone)]
struct Orders {
    client: OpenSearch,
    session: Session,
}

/// `GET /orders?cursor=…` gives a page of the orders in `index`, and `GET /revenue` adds them all up.
pub fn router(client: OpenSearch, index: &str) -> Result<Router, Error> {
    let session = Search::from_body(index, r#"{"sort": [{"total": "desc"}]}"#.parse()?).session();
    let routes = Router::new().route("/orders", get(orders)).route("/revenue", get(revenue));
    Ok(routes.with_state(Orders { client, session }))
}

#[derive(Deserialize)]
struct Position {
    cursor: Option<String>,
}

async fn orders(
    State(Orders { client, session }): State<Orders>,
    Query(position): Query<Position>,
) -> Result<Json<Page>, (StatusCode, String)> {
    let cursor = position.cursor.map(|text| text.parse::<Cursor>()).transpose().map_err(refuse)?;
    let page = session.page(cursor.as_ref().map_or(Seek::First, Seek::At), 20);
    Ok(Json(page.run_async(|request| send(&client, request)).await.map_err(refuse)?))
}

#[derive(Deserialize)]
struct Order {
    total: u64,
}

async fn revenue(
    State(Orders { client, session }): State<Orders>,
) -> Result<Json<u64>, (StatusCode, String)> {
    let mut hits = session.scan(1000).into_stream(|request| send(&client, request));
    let mut sum = 0;
    while let Some(hit) = hits.try_next().await.map_err(refuse)? {
        let order = hit.source_as::<Order>();
        sum += order.map_err(|error| (StatusCode::BAD_GATEWAY, error.to_string()))?.total;
    }
    Ok(Json(sum))
}

fn refuse(error: Error) -> (StatusCode, String) {
    let status = match error {
        Error::DamagedCursor | Error::NewerCursor(_) => StatusCode::BAD_REQUEST,
        Error::ForeignCursor | Error::BadSignature => StatusCode::BAD_REQUEST,
        Error::Expired | Error::OrderChanged(_) => StatusCode::GONE,
        _ => StatusCode::BAD_GATEWAY,
    };
    (status, error.to_string())
}
