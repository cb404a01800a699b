//! A comment in a stored document, which makes the reply around it invalid JSON.
//!
//! The servers accept `/* */` and `//` in a document, store it as it came, and copy it into replies.

use memchr::memmem;

use crate::text::quoted;

/// Says which document is at fault, if parsing `reply` stopped at a comment in a hit.
pub(crate) fn explain(reply: &[u8], error: &serde_json::Error) -> Option<String> {
    let lines_before =
        reply.split_inclusive(|&byte| byte == b'\n').take(error.line().checked_sub(1)?);
    let at = lines_before.map(<[u8]>::len).sum::<usize>() + error.column().checked_sub(1)?;
    let (before, rest) = reply.split_at_checked(at)?;
    if !rest.starts_with(b"/*") && !rest.starts_with(b"//") {
        return None;
    }
    const ID: &[u8] = br#""_id":"#;
    let hit = &before[memmem::rfind(before, br#"{"_index":"#)?..];
    let id = &hit[memmem::find(hit, ID)? + ID.len()..];
    let id: String = serde_json::Deserializer::from_slice(id).into_iter().next()?.ok()?;
    Some(format!(
        "the document {} has a comment in its stored source, which is not JSON; index it again \
         without the comment",
        quoted(&id)
    ))
}

#[cfg(test)]
mod tests {
    use serde_json::value::RawValue;

    #[test]
    fn a_comment_is_found_wherever_it_stands() {
        let explained = |source: &str| {
            let reply = format!(r#"[{{"_index":"i","_id":"a","_source":{source}}}]"#);
            let error = serde_json::from_str::<Vec<&RawValue>>(&reply).unwrap_err();
            super::explain(reply.as_bytes(), &error)
        };
        for source in
            ["/**/{}", "{}/**/", "{/**/}", "{\"n\":/**/1}", "{\"_id\":\"b\",\n// c\n\"n\":[1]}"]
        {
            assert!(explained(source).unwrap().starts_with(r#"the document "a" has"#), "{source}");
        }
        assert_eq!(explained("{n:1}"), None);
    }
}
