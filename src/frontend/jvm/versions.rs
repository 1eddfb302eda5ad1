//! Multi-release jars: which of the versions of a class a current JVM would load.

use rustc_hash::FxHashMap;

/// The newest release of Java whose classes are taken.
const CURRENT_RELEASE: u32 = 27;

const VERSIONS: &str = "META-INF/versions/";
pub const MANIFEST: &str = "META-INF/MANIFEST.MF";

/// Whether the main section of a manifest says `Multi-Release: true`.
pub fn is_multi_release(manifest: &[u8]) -> bool {
    let text = String::from_utf8_lossy(manifest).replace("\r\n", "\n").replace('\r', "\n").replace("\n ", "");
    let mut attributes =
        text.lines().take_while(|line| !line.is_empty()).filter_map(|line| line.split_once(':'));
    attributes.any(|(name, value)| {
        name.eq_ignore_ascii_case("Multi-Release") && value.trim().eq_ignore_ascii_case("true")
    })
}

/// For each of these paths, whether a JVM could load it. `is_multi_release` is asked about the start of a path, up to
/// its `META-INF`.
pub fn are_loaded(paths: &[String], mut is_multi_release: impl FnMut(&str) -> bool) -> Vec<bool> {
    let mut roots = FxHashMap::default();
    // What a class is called without its version, and its release. The base has release 0.
    let mut identify = |path: &'_ str| {
        let Some((root, rest)) =
            path.split_once(VERSIONS).filter(|(root, _)| root.is_empty() || root.ends_with('/'))
        else {
            return Some((path.to_owned(), 0));
        };
        let (digits, class) = rest.split_once('/')?;
        let release = digits.parse().ok().filter(|release| (9..=CURRENT_RELEASE).contains(release))?;
        let is_versioned = *roots.entry(root.to_owned()).or_insert_with(|| is_multi_release(root));
        (is_versioned && digits == release.to_string()).then(|| (format!("{root}{class}"), release))
    };
    let identities = Vec::from_iter(paths.iter().map(|path| identify(path)));
    let mut newest = FxHashMap::<&str, u32>::default();
    for (class, release) in identities.iter().flatten().filter(|(_, release)| *release > 0) {
        newest.entry(class).and_modify(|newest| *newest = (*newest).max(*release)).or_insert(*release);
    }
    let is_newest =
        |(class, release): &(String, u32)| newest.get(class.as_str()).is_none_or(|newest| newest == release);
    identities.iter().map(|identity| identity.as_ref().is_some_and(is_newest)).collect()
}
