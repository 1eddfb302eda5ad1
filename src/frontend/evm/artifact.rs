//! The contracts in a file: bare hexadecimal code, or JSON from solc, Hardhat, Foundry or Truffle.

use std::collections::BTreeMap;

use itertools::Itertools;
use serde_json::Value;
use serde_json::value::RawValue;
use tiny_keccak::{Hasher, Keccak};

use super::hex::{self, Hex};
use crate::diagnostic::{LineIndex, Problem};

/// Where the code and its source map may be within a contract's object. Runtime code comes first.
const CODE: [[&str; 2]; 9] = [
    ["/evm/deployedBytecode/object", "/evm/deployedBytecode/sourceMap"],
    ["/deployedBytecode/object", "/deployedBytecode/sourceMap"],
    ["/deployedBytecode", "/deployedSourceMap"],
    ["/bin-runtime", "/srcmap-runtime"],
    ["/evm/bytecode/object", "/evm/bytecode/sourceMap"],
    ["/bytecode/object", "/bytecode/sourceMap"],
    ["/bytecode", "/sourceMap"],
    ["/bin", "/srcmap"],
    // A node's answer to `eth_getCode`.
    ["/result", "/sourceMap"],
];

/// Syntax trees are under these keys. They are most of a file, and may nest deeper than the parser goes.
const UNREAD: [&str; 4] = ["nodes", "children", "generatedSources", "legacyAssembly"];
const MOST_LEVELS_READ: usize = 64;

pub struct Contract {
    pub name: Option<String>,
    pub code: Hex,
    pub source_map: Option<String>,
    /// By selector: a name and the types of the parameters.
    pub abi: BTreeMap<u32, (String, Vec<String>)>,
}

#[derive(Default)]
pub struct Artifact {
    /// Those with no code are left out.
    pub contracts: Vec<Contract>,
    /// By the number that source maps use: a path, and the text if the artifact has it.
    pub sources: BTreeMap<u64, (String, Option<String>)>,
}

pub fn read(text: &str) -> Result<Artifact, Problem> {
    if !text.trim_start().starts_with(['{', '[']) {
        let contract =
            Contract { name: None, code: hex::read(text)?, source_map: None, abi: BTreeMap::new() };
        return Ok(Artifact {
            contracts: Vec::from_iter((!contract.code.bytes.is_empty()).then_some(contract)),
            ..Artifact::default()
        });
    }
    let whole: Value = serde_json::from_str(text).and_then(|raw| outline(raw, 0)).map_err(|cause| {
        let at = LineIndex::new(text).offset(cause.line(), cause.column());
        Problem::new(at..at, format!("this is not valid JSON: {cause}"))
    })?;
    let output = whole.get("output").filter(|output| output.get("contracts").is_some()).unwrap_or(&whole);
    let has_code =
        |object: &Value| CODE.iter().any(|[code, _]| object.pointer(code).is_some_and(Value::is_string));
    let mut objects = Vec::new();
    for (key, listed) in members(&output["contracts"]) {
        if has_code(listed) {
            objects.push((key.rsplit(':').next(), listed));
        } else {
            objects.extend(
                members(listed)
                    .filter(|(_, object)| has_code(object))
                    .map(|(name, object)| (Some(name.as_str()), object)),
            );
        }
    }
    if has_code(&whole) {
        let target =
            members(&whole["metadata"]["settings"]["compilationTarget"]).find_map(|(_, name)| name.as_str());
        objects.push((whole["contractName"].as_str().or(target), &whole));
    }
    if objects.is_empty() {
        return Err(Problem::new(
            0..0,
            "this JSON has no bytecode; give an artifact of solc, Hardhat or Foundry",
        ));
    }
    let contracts = objects.into_iter().filter_map(|(name, object)| contract(text, name, object).transpose());
    Ok(Artifact { contracts: contracts.try_collect()?, sources: sources(&whole, output) })
}

/// The value without what is not read.
fn outline(raw: &RawValue, level: usize) -> serde_json::Result<Value> {
    let text = raw.get();
    let inner = |raw| outline(raw, level + 1);
    match text.as_bytes()[0] {
        _ if level == MOST_LEVELS_READ => Ok(Value::Null),
        b'[' => serde_json::from_str::<Vec<&RawValue>>(text)?.into_iter().map(inner).collect(),
        b'{' => {
            let members = serde_json::from_str::<BTreeMap<String, &RawValue>>(text)?.into_iter();
            members
                .filter(|(key, _)| !UNREAD.contains(&key.as_str()))
                .map(|(key, raw)| Ok((key, inner(raw)?)))
                .collect()
        }
        _ => serde_json::from_str(text),
    }
}

fn members(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flatten()
}

fn items(array: &Value) -> &[Value] {
    array.as_array().map_or(&[], Vec::as_slice)
}

fn contract(text: &str, name: Option<&str>, object: &Value) -> Result<Option<Contract>, Problem> {
    let string = |pointer| object.pointer(pointer)?.as_str().filter(|text| !matches!(*text, "" | "0x"));
    let Some((digits, map)) = CODE.into_iter().find_map(|[code, map]| Some((string(code)?, string(map))))
    else {
        return Ok(None);
    };
    let start = memchr::memmem::find(text.as_bytes(), format!("\"{digits}\"").as_bytes())
        .map_or(0, |quote| quote + 1);
    let mut code = hex::read(digits)
        .map_err(|problem| Problem::new(start + problem.at.start..start + problem.at.end, problem.cause))?;
    code.places.iter_mut().for_each(|place| *place += start);
    // Old versions of solc give the ABI as a string of JSON.
    let quoted = object["abi"].as_str().and_then(|abi| serde_json::from_str::<Value>(abi).ok());
    let function = |entry: &Value| {
        let name = entry["name"].as_str().filter(|_| entry["type"] == "function")?;
        let types = types(&entry["inputs"]);
        let mut hash = Keccak::v256();
        hash.update(format!("{name}({})", types.join(",")).as_bytes());
        let mut selector = [0; 4];
        hash.finalize(&mut selector);
        Some((u32::from_be_bytes(selector), (name.to_owned(), types)))
    };
    let abi = items(quoted.as_ref().unwrap_or(&object["abi"])).iter().filter_map(function).collect();
    Ok(Some(Contract { name: name.map(str::to_owned), code, source_map: map.map(str::to_owned), abi }))
}

fn types(parameters: &Value) -> Vec<String> {
    let spelled = |parameter: &Value| {
        let written = parameter["type"].as_str().unwrap_or("");
        written
            .strip_prefix("tuple")
            .map_or(written.into(), |rest| format!("({}){rest}", types(&parameter["components"]).join(",")))
    };
    items(parameters).iter().map(spelled).collect()
}

fn sources(whole: &Value, output: &Value) -> BTreeMap<u64, (String, Option<String>)> {
    let listed = (0..).zip(items(&output["sourceList"]).iter().filter_map(Value::as_str));
    let numbered = members(&output["sources"])
        .filter_map(|(path, source)| Some((source["id"].as_u64()?, path.as_str())));
    let with_text = |(number, path): (u64, &str)| {
        (number, (path.to_owned(), whole["input"]["sources"][path]["content"].as_str().map(str::to_owned)))
    };
    let mut all = BTreeMap::from_iter(listed.chain(numbered).map(with_text));
    // The artifact of one contract knows only that contract's file.
    let number =
        whole["id"].as_u64().or_else(|| whole["ast"]["src"].as_str()?.rsplit(':').next()?.parse().ok());
    let target =
        members(&whole["metadata"]["settings"]["compilationTarget"]).next().map(|(path, _)| path.as_str());
    if let Some((number, path)) =
        number.zip(whole["sourcePath"].as_str().or(whole["ast"]["absolutePath"].as_str()).or(target))
    {
        all.insert(number, (path.to_owned(), whole["source"].as_str().map(str::to_owned)));
    }
    all
}
