func f(a, b) {
    x = a + b           # finds: dead-store
    x = a - b
    y = a - b           # finds: redundant-computation
    z = 0
    if z goto L         # finds: constant-condition
    return x + y / z + w   # finds: division-by-zero uninitialized-use
L:  return a            # finds: unreachable-code
}

# The free variables of a fragment are its inputs.
    t = i * 8
    a[t] = n
