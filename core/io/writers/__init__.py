"""Writers of CSV files and workbooks."""
