"""Frozen encoders: photos and words to features."""

SMOLVLM_SIDE = 512
SMOLVLM_CELLS = SMOLVLM_SIDE // 64
SIGLIP_SIDE = 224
SIGLIP_CELLS = SIGLIP_SIDE // 16
PATCH_ROWS, WHOLE_ROW = slice(SIGLIP_CELLS**2), SIGLIP_CELLS**2
"""Of a photo's SigLIP features."""
DETR_SIDE = 512
VIEWS_SIDE = 256
"""The heads' photos are small, and DETR at half the side costs a third as much."""
MAP_CELLS = VIEWS_SIDE // 32
DETR_WIDTH, DETR_QUERIES, DETR_CLASSES = 256, 100, 91
SIGLIP_TEXT_LENGTH = 64
SIGLIP_WIDTH, MINILM_WIDTH = 768, 384
