//! The flags of GCC and clang, by what taclog does with them. Each list is of words with spaces between them, and
//! `*` at the end of a word stands for any text. A flag that is in no list stops the job.

/// Other spellings, each with the usual one.
pub const SYNONYMS: [(&str, &str); 21] = [
    ("--define-macro", "-D"),
    ("--undefine-macro", "-U"),
    ("--include", "-include"),
    ("--imacros", "-imacros"),
    ("--include-directory", "-I"),
    ("--include-directory-after", "-idirafter"),
    ("--include-prefix", "-iprefix"),
    ("--include-with-prefix", "-iwithprefix"),
    ("--include-with-prefix-after", "-iwithprefix"),
    ("--include-with-prefix-before", "-iwithprefixbefore"),
    ("--language", "-x"),
    ("--std", "-std="),
    ("--target", "--target="),
    ("-target", "--target="),
    ("--sysroot", "--sysroot="),
    ("-gcc-toolchain", "--gcc-toolchain="),
    ("--ansi", "-ansi"),
    ("--trigraphs", "-trigraphs"),
    ("--no-standard-includes", "-nostdinc"),
    ("--optimize", "-O"),
    ("--output", "-o"),
];

/// These name a file or a folder, joined to them or as the next word. Where one starts like another, it comes first.
pub const WITH_PATH: &str = "-include -imacros -I -isystem-after -isystem -iquote -idirafter -isysroot -iprefix \
    -iwithprefixbefore -iwithprefix -iwithsysroot -iframework -F --sysroot= --gcc-toolchain= --gcc-install-dir=";

/// These change `__FILE__`. The compiler takes each as one word, and opens nothing that it names.
pub const PATH_MAPS: &str = "-ffile-prefix-map=* -fmacro-prefix-map=*";

/// The compiler gets these, if they hold only the characters of a name.
pub const PASSED: &str = "-std=* --target=* -ansi -trigraphs -nostdinc -nostdlibinc -nobuiltininc -pthread -pthreads \
    -O -O0 -O1 -O2 -O3 -O4 -O5 -O6 -O9 -Os -Oz -Og -Ofast -I- -m*";

/// The same for `-fNAME` and `-fno-NAME`. These change a macro, the layout of a type, or what is valid.
pub const PASSED_FEATURES: &str = "signed-char unsigned-char short-wchar short-enums pack-struct pack-struct=* \
    ms-extensions ms-compatibility* declspec gnu89-inline gnu-keywords gnuc-version=* abi-version=* asm blocks \
    fixed-point permissive lax-vector-conversions* dollars-in-identifiers extended-identifiers input-charset=* \
    trigraphs digraphs bracket-depth=* max-include-depth=* canonical-system-headers \
    common freestanding hosted builtin builtin-* leading-underscore inline inline-functions wrapv strict-overflow \
    PIC pic PIE pie lto lto=* visibility=* cf-protection* stack-protector* sanitize=* \
    exceptions non-call-exceptions unwind-tables asynchronous-unwind-tables dwarf2-cfi-asm \
    fast-math finite-math-only math-errno unsafe-math-optimizations associative-math reciprocal-math signed-zeros \
    trapping-math rounding-math signaling-nans honor-nans honor-infinities approx-func cx-limited-range \
    cx-fortran-rules excess-precision=* fp-contract=* fp-model=* fp-exception-behavior=* \
    openmp openmp=* openmp-simd openmp-version=* openacc";

/// These change what a file means in a way that taclog cannot follow, or make the compiler do another job. They are
/// refused even in `--cflags`, and even where another list has a word that stands for them.
pub const REFUSED: &str = "-malign-double -m128bit-long-double -miamcu \
    -mstructure-size-boundary=* -mabi=ms -mabi=apcs-gnu -mabi=atpcs -mcpu=help -mtune=help -mmlir* -module* \
    -migrate* -mt-migrate* -main-file-name -multi* -funsigned-bitfields -fno-signed-bitfields -fsso-struct=* \
    -fsingle-precision-constant -fplan9-extensions -fexec-charset=* -fwide-exec-charset=* -fapple-pragma-pack \
    -fdebug-cpp -fdirectives-only -fpreprocessed -fgimple -fgnu-tm -traditional* -undef -gen-* -Wp,* -Xclang=*";

/// These take the next word, and neither means anything here.
pub const IGNORED_WITH_VALUE: &str = "-o -MF -MT -MQ -MJ -L -l -T -u -z -e -Xlinker -Xassembler -Xanalyzer -mllvm \
    -meabi -mthread-model --param -wrapper -load -plugin -add-plugin -aux-info -dumpbase -dumpbase-ext -dumpdir \
    -framework -rpath -dependency-file --serialize-diagnostics -index-store-path -index-unit-output-path";

/// These are about outputs, warnings, debug information, the assembler and the linker.
pub const IGNORED: &str = "-c -S -E -o* -M* -W* -w -g* -l* -L* -T* -P -C -CC -H -v -s -r -p -pg -pipe -time \
    -pedantic* -shared* -static* -pie -no-pie -rdynamic -nostdlib* -nostartfiles -nodefaultlibs -nostdinc++ \
    -save-temps* -coverage -emit-llvm -stdlib=* -rtlib=* -unwindlib=* -integrated-as -no-integrated-as -Qunused-arguments \
    -no-canonical-prefixes -mllvm=* -dD -dI -dA -dp --compile --debug* --pedantic* --all-warnings --extra-warnings \
    --no-warnings --verbose --coverage --pipe --param=* --save-temps* --write-dependencies --write-user-dependencies \
    --static --shared --rtlib=* --unwindlib=* --stdlib=* --ld-path=* --driver-mode=gcc \
    --start-no-unused-arguments --end-no-unused-arguments -R*";

/// The same for `-fNAME` and `-fno-NAME`, most of which steer the optimizer. A word stands for itself and for all
/// names that go on after it with `-` or `=`.
pub const IGNORED_FEATURES: &str = "addrsig aggressive-loop align allocation-dce allow-store-data-races analyzer \
    ansi-escape-codes argument asan auto bit-tests branch call-saved call-used caller-saves callgraph-info \
    caret-diagnostics checking code-hoisting color-diagnostics combine compare conserve-stack coverage \
    cprop-registers crash-diagnostics crossjumping cse cs-profile-generate data-sections dce debug defer-pop \
    delayed-branch delete devirtualize diagnostics direct-access-external-data discard-value-names dse dump \
    early-inlining eliminate embed-bitcode emit-struct-debug emulated-tls error-limit expensive-optimizations \
    fat-lto-objects file-compilation-dir finite-loops fixed float-store force-addr force-dwarf-frame \
    forward-propagate fp-int-builtin-inexact function gcse gnu-unique graphite guess-branch-probability harden \
    hoist-adjacent-loads ident if-conversion if-conversion2 indirect-inlining inhibit-size-directive inline \
    instrument-functions integrated ipa ira isolate ivopts jump-tables keep large-source-files lifetime-dse limit \
    live loop lra-remat lto macro-backtrace-limit max-errors mem-report merge message-length min-function-alignment \
    modulo-sched move-loop omit-frame-pointer opt-info optimize partial-inlining pass-plugin \
    patchable-function-entry pcc-struct-return pch peel-loops peephole peephole2 plt plugin predictive-commoning \
    prefetch-loop-arrays printf-return-value profile random-seed record ree reg-struct-return rename-registers \
    reorder report-bug rerun rtti sanitize save-optimization-record sched sched2 schedule section-anchors sel-sched \
    selective-scheduling semantic-interposition short-paths show shrink-wrap signed-bitfields simd-cost-model \
    slp-vectorize spell-checking split ssa stack standalone-debug stdarg-opt store-merging strength-reduce strict \
    sync-libcalls syntax-only tabstop test-coverage thread-jumps threadsafe-statics time tls-model \
    toplevel-reorder tracer track-macro-expansion trampolines trapv tree trivial-auto-var-init \
    unconstrained-commons unique unit-at-a-time unroll unsafe-loop-optimizations unsigned-bitfields unswitch-loops \
    use var-tracking variable-expansion-in-unroller vect-cost-model vectorize verbose-asm version-loops-for-strides \
    visibility vpt web whole-program working-directory wrapv-pointer xray zero";

/// Whether a list has the word.
pub fn lists(list: &str, word: &str) -> bool {
    list.split(' ')
        .any(|entry| entry.strip_suffix('*').map_or(entry == word, |start| word.starts_with(start)))
}

/// Whether a list has the name of a feature, or a first part of it.
pub fn lists_family(list: &str, name: &str) -> bool {
    let goes_on = |rest: &str| rest.is_empty() || rest.starts_with(['-', '=']);
    list.split(' ').any(|family| name.strip_prefix(family).is_some_and(goes_on))
}
