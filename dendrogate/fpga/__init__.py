"""Boards, synthesis, place and route, and the host driver."""
