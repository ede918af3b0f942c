"""Variable priority (Lu and Ishwaran): a ranking from X and y alone."""

from pdwidget.effects.varpro.priority import VarPro, varpro

__all__ = ["VarPro", "varpro"]
