"""How the meaning of an instruction, written in Python, becomes a handler in LLVM IR.

A handler does one instruction for all 32 lanes and then jumps to the handler of the next.
"""
