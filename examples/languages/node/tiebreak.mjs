// The default tiebreak key. As a program, it prints the key of each line of stdin.

import { hash } from "node:crypto";
import { stdin } from "node:process";
import { createInterface } from "node:readline";

/**
 * The two fields to store in the document that has this id.
 * @param {string | bigint} id Not a number, which rounds an integer past 2^53.
 * @returns {{tiebreak: number, tiebreak2: number}}
 */
export function key(id) {
  const digits = hash("sha256", String(id));
  return {
    tiebreak: Number.parseInt(digits.slice(0, 13), 16),
    tiebreak2: Number.parseInt(digits.slice(13, 26), 16),
  };
}

if (import.meta.main) {
  for await (const id of createInterface({ input: stdin })) {
    const { tiebreak, tiebreak2 } = key(id);
    console.log(`${tiebreak} ${tiebreak2}`);
  }
}
