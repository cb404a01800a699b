//! Keeping a page index in a file.

use std::{
    fs::File,
    io::{self, Read, Write},
    path::{Path, PathBuf},
};

use anyhow::{Context, ensure};
use atomic_write_file::AtomicWriteFile;
use tiebreak::{
    paging::{Accuracy, PageIndex, Source},
    text::counted,
};

use crate::{
    files::cannot_write,
    ui::{progress::Progress, terminal::say},
};

#[derive(clap::Args)]
#[command(next_help_heading = "Page index")]
pub struct PageIndexFlags {
    /// Reach pages from the anchors in this file, which is built in one pass if it is absent
    #[arg(long, value_name = "FILE")]
    page_index: Option<PathBuf>,

    /// Build it again, unless it is known to be exact
    #[arg(long, requires = "page_index")]
    refresh: bool,

    /// When it is built, record an anchor every N documents [default: 1000]
    #[arg(long, value_name = "N", requires = "page_index")]
    anchor_every: Option<u64>,
}

impl PageIndexFlags {
    pub fn is_given(&self) -> bool {
        self.page_index.is_some()
    }

    /// Reads or builds the index, and says if it is stale.
    pub fn load(&self, source: &impl Source) -> anyhow::Result<Option<(PageIndex, Accuracy)>> {
        let Some(path) = &self.page_index else { return Ok(None) };
        let kept = read(path)?.map(|bytes| {
            let index = PageIndex::from_bytes(&bytes)?;
            index.check(source).map(|()| index)
        });
        let kept = match kept {
            Some(Err(_)) if self.refresh => None,
            kept => kept
                .transpose()
                .with_context(|| format!("cannot use {} without --refresh", path.display()))?,
        };
        let judged = |index: PageIndex| anyhow::Ok((index.accuracy(source)?, index));
        let serves = |(accuracy, index): &(Accuracy, PageIndex)| {
            let has_spacing = self.anchor_every.is_none_or(|spacing| spacing == index.spacing());
            !self.refresh || (*accuracy == Accuracy::Exact && has_spacing)
        };
        let (accuracy, index) = match kept.map(judged).transpose()?.filter(serves) {
            Some(kept) => kept,
            None => judged(self.build(source, path)?)?,
        };
        if let Accuracy::Stale { net_change } = accuracy {
            say(format_args!(
                "{} is stale: {}; --refresh builds it again",
                path.display(),
                drift(net_change)
            ));
        }
        Ok(Some((index, accuracy)))
    }

    fn build(&self, source: &impl Source, path: &Path) -> anyhow::Result<PageIndex> {
        // Opened first, so that a bad path does not waste the pass.
        let mut file = AtomicWriteFile::open(path).with_context(|| cannot_write(path))?;
        let progress = Progress::counting("documents indexed for pages");
        let index = PageIndex::build_with(source, self.anchor_every, |documents| {
            progress.advance(documents)
        })?;
        let bytes = index.to_bytes();
        file.write_all(&bytes).and_then(|()| file.commit()).with_context(|| cannot_write(path))?;
        let (documents, size) =
            (counted(index.documents(), "document"), counted(bytes.len() as u64, "byte"));
        progress.inform(format_args!("{}: indexed {documents} in {size}", path.display()));
        Ok(index)
    }
}

/// Nothing if the file is absent or empty. A file of another kind is never replaced.
fn read(path: &Path) -> anyhow::Result<Option<Vec<u8>>> {
    let cannot_read = || format!("{}: cannot read", path.display());
    let not_an_index =
        || format!("{} is not a page index; give --page-index another name", path.display());
    let mut file = match path.metadata() {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        metadata => {
            ensure!(metadata.with_context(cannot_read)?.is_file(), not_an_index());
            File::open(path).with_context(cannot_read)?
        }
    };
    let mut bytes = Vec::new();
    (&mut file).take(64).read_to_end(&mut bytes).with_context(cannot_read)?;
    ensure!(bytes.is_empty() || PageIndex::is_start(&bytes), not_an_index());
    file.read_to_end(&mut bytes).with_context(cannot_read)?;
    Ok(Some(bytes).filter(|bytes| !bytes.is_empty()))
}

fn drift(net_change: i64) -> String {
    let documents = counted(net_change.unsigned_abs(), "document");
    let way = if net_change > 0 { "more" } else { "fewer" };
    match net_change {
        0 => "the source was written, and each changed sort value can shift pages by one document"
            .into(),
        _ => format!(
            "the source has {documents} {way}, so pages may be shifted by that many, and by one for each other write"
        ),
    }
}
