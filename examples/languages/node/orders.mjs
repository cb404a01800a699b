// Pages through the orders that are not gifts, newest first, and prints each one's id.
// Usage: node orders.mjs INDEX_URL

import { argv } from "node:process";

/**
 * A reviver for JSON.parse. It keeps an integer past 2^53 as it was written, where a number would
 * round it. The server gives such a sort value to a document that lacks the field.
 * @param {string} _name
 * @param {unknown} value
 * @param {{source?: string}} [context]
 */
function keepLargeIntegers(_name, value, context) {
  const isRounded = Number.isInteger(value) && !Number.isSafeInteger(value);
  return isRounded && context?.source ? JSON.rawJSON(context.source) : value;
}

/**
 * Sends a search. A failed shard is an error, and not a page with documents missing.
 * @param {string} indexUrl
 * @param {object} body
 * @returns {Promise<{hits: {hits: {_id: string, sort: unknown[]}[]}}>}
 */
async function search(indexUrl, body) {
  const reply = await fetch(`${indexUrl}/_search?allow_partial_search_results=false`, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body),
  });
  const text = await reply.text();
  if (!reply.ok) throw new Error(`the server said ${reply.status}: ${text}`);
  return JSON.parse(text, keepLargeIntegers);
}

/** @param {string} indexUrl */
async function printOrders(indexUrl) {
  const body = {
    size: 50,
    query: { term: { gift: false } },
    sort: [{ created_at: "desc" }, { tiebreak: "asc" }, { tiebreak2: "asc" }],
  };
  let reply = await search(indexUrl, body);
  while (reply.hits.hits.length > 0) {
    for (const hit of reply.hits.hits) console.log(hit._id);
    reply = await search(indexUrl, { ...body, search_after: reply.hits.hits.at(-1)?.sort });
  }
}

if (argv.length !== 3) throw new Error("usage: node orders.mjs INDEX_URL");
await printOrders(argv[2]);
