//! The EVM's instruction set: the byte of each instruction, its name, and its effect on the stack.

pub const STOP: u8 = 0x00;
pub const ADD: u8 = 0x01;
pub const MUL: u8 = 0x02;
pub const SUB: u8 = 0x03;
pub const DIV: u8 = 0x04;
pub const SDIV: u8 = 0x05;
pub const MOD: u8 = 0x06;
pub const SMOD: u8 = 0x07;
pub const EXP: u8 = 0x0a;
pub const SIGNEXTEND: u8 = 0x0b;
pub const LT: u8 = 0x10;
pub const GT: u8 = 0x11;
pub const SLT: u8 = 0x12;
pub const SGT: u8 = 0x13;
pub const EQ: u8 = 0x14;
pub const ISZERO: u8 = 0x15;
pub const AND: u8 = 0x16;
pub const OR: u8 = 0x17;
pub const XOR: u8 = 0x18;
pub const NOT: u8 = 0x19;
pub const SHL: u8 = 0x1b;
pub const SHR: u8 = 0x1c;
pub const SAR: u8 = 0x1d;
pub const CALLDATALOAD: u8 = 0x35;
pub const CALLDATACOPY: u8 = 0x37;
pub const CODECOPY: u8 = 0x39;
pub const POP: u8 = 0x50;
pub const MLOAD: u8 = 0x51;
pub const MSTORE: u8 = 0x52;
pub const JUMP: u8 = 0x56;
pub const JUMPI: u8 = 0x57;
pub const PC: u8 = 0x58;
pub const JUMPDEST: u8 = 0x5b;
pub const PUSH0: u8 = 0x5f;
pub const PUSH20: u8 = 0x73;
pub const PUSH32: u8 = 0x7f;
pub const DUP1: u8 = 0x80;
pub const DUP16: u8 = 0x8f;
pub const SWAP1: u8 = 0x90;
pub const SWAP16: u8 = 0x9f;
pub const DUPN: u8 = 0xe6;
pub const SWAPN: u8 = 0xe7;
pub const EXCHANGE: u8 = 0xe8;
pub const CALL: u8 = 0xf1;
pub const CALLCODE: u8 = 0xf2;
pub const RETURN: u8 = 0xf3;
pub const DELEGATECALL: u8 = 0xf4;
pub const STATICCALL: u8 = 0xfa;
pub const REVERT: u8 = 0xfd;
pub const INVALID: u8 = 0xfe;
pub const SELFDESTRUCT: u8 = 0xff;

/// An instruction that becomes a statement. Those that only rearrange the stack, and jumps, are not among them.
pub struct Operation {
    pub name: &'static str,
    /// How many words it takes from the stack.
    pub operands: usize,
    pub has_result: bool,
}

/// `None` for a byte that is no operation.
pub fn operation(opcode: u8) -> Option<Operation> {
    let value = |name, operands| Operation { name, operands, has_result: true };
    let effect = |name, operands| Operation { name, operands, has_result: false };
    Some(match opcode {
        STOP => effect("stop", 0),
        ADD => value("add", 2),
        MUL => value("mul", 2),
        SUB => value("sub", 2),
        DIV => value("div", 2),
        SDIV => value("sdiv", 2),
        MOD => value("mod", 2),
        SMOD => value("smod", 2),
        0x08 => value("addmod", 3),
        0x09 => value("mulmod", 3),
        EXP => value("exp", 2),
        SIGNEXTEND => value("signextend", 2),
        LT => value("lt", 2),
        GT => value("gt", 2),
        SLT => value("slt", 2),
        SGT => value("sgt", 2),
        EQ => value("eq", 2),
        ISZERO => value("iszero", 1),
        AND => value("and", 2),
        OR => value("or", 2),
        XOR => value("xor", 2),
        NOT => value("not", 1),
        0x1a => value("byte", 2),
        SHL => value("shl", 2),
        SHR => value("shr", 2),
        SAR => value("sar", 2),
        0x1e => value("clz", 1),
        0x20 => value("keccak256", 2),
        0x30 => value("address", 0),
        0x31 => value("balance", 1),
        0x32 => value("origin", 0),
        0x33 => value("caller", 0),
        0x34 => value("callvalue", 0),
        CALLDATALOAD => value("calldataload", 1),
        0x36 => value("calldatasize", 0),
        CALLDATACOPY => effect("calldatacopy", 3),
        0x38 => value("codesize", 0),
        CODECOPY => effect("codecopy", 3),
        0x3a => value("gasprice", 0),
        0x3b => value("extcodesize", 1),
        0x3c => effect("extcodecopy", 4),
        0x3d => value("returndatasize", 0),
        0x3e => effect("returndatacopy", 3),
        0x3f => value("extcodehash", 1),
        0x40 => value("blockhash", 1),
        0x41 => value("coinbase", 0),
        0x42 => value("timestamp", 0),
        0x43 => value("number", 0),
        0x44 => value("prevrandao", 0),
        0x45 => value("gaslimit", 0),
        0x46 => value("chainid", 0),
        0x47 => value("selfbalance", 0),
        0x48 => value("basefee", 0),
        0x49 => value("blobhash", 1),
        0x4a => value("blobbasefee", 0),
        0x4b => value("slotnum", 0),
        MLOAD => value("mload", 1),
        MSTORE => effect("mstore", 2),
        0x53 => effect("mstore8", 2),
        0x54 => value("sload", 1),
        0x55 => effect("sstore", 2),
        0x59 => value("msize", 0),
        0x5a => value("gas", 0),
        0x5c => value("tload", 1),
        0x5d => effect("tstore", 2),
        0x5e => effect("mcopy", 3),
        // A push of zeros at these widths is a placeholder, for a library's address or an immutable.
        PUSH20 | PUSH32 => value("immutable", 0),
        0xa0 => effect("log0", 2),
        0xa1 => effect("log1", 3),
        0xa2 => effect("log2", 4),
        0xa3 => effect("log3", 5),
        0xa4 => effect("log4", 6),
        0xf0 => value("create", 3),
        CALL => value("call", 7),
        CALLCODE => value("callcode", 7),
        RETURN => effect("return", 2),
        DELEGATECALL => value("delegatecall", 6),
        0xf5 => value("create2", 4),
        STATICCALL => value("staticcall", 6),
        REVERT => effect("revert", 2),
        INVALID => effect("invalid", 0),
        SELFDESTRUCT => effect("selfdestruct", 1),
        _ => return None,
    })
}

/// Whether the instruction ends the call.
pub fn halts(opcode: u8) -> bool {
    matches!(opcode, STOP | RETURN | REVERT | INVALID | SELFDESTRUCT)
}
