"""The result base class, signatures, tables, figure styles and the report builder."""
