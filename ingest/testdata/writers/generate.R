# Writes the graph of generate.py with R's default settings. Run it in this directory.
edges <- data.frame(from = c("a", "a", "b", "c", "c"), to = c("b", "c", "c", "a", "d"), weight = c(3, 0.5, 2, 1, 4))
write.csv(edges, "r.csv")
write.csv2(edges, "r-semicolon.csv")
write.table(edges, "r-table.txt")
dense <- matrix(0, 4, 4)
dense[cbind(match(edges$from, letters), match(edges$to, letters))] <- edges$weight
write.csv(dense, "r-matrix.csv")
dimnames(dense) <- list(letters[1:4], letters[1:4])
write.csv(dense, "r-named-matrix.csv")
