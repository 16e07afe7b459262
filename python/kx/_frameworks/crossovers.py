"""Where a vendor's call is faster than Kx's, so that install() leaves it alone."""

# An eigensolver's block holds columns of up to so many bytes. Longer ones take panels.
_LONGEST_COLUMN_BYTES = 32768

VENDOR_IS_FASTER = "the vendor's call is faster for so large a matrix"


def vendor_wins_eigh(order: int, element_bytes: int) -> bool:
    """On a GPU. Matrices of 16 bits are solved in f32, and the vendor has none."""
    return element_bytes >= 4 and order * element_bytes > _LONGEST_COLUMN_BYTES
