"""The retrieval API of LeanHammer and lean-lsp-mcp, which `daps serve --http` turns on."""
