"""Math functions as plain arithmetic, within 2 ULP with or without a fused multiply-add.

Each polynomial lists its lowest power first. It is a minimax fit, on the range that its comment
gives, for the relative error of the final result. A name with `wide` in it is for float64.
"""
