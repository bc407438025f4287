package source

// WaysBack are the statements that would undo the new migrations.
func (c *Change) WaysBack() []Statement {
	var statements []Statement
	for _, s := range c.Scripts {
		if s.New {
			statements = append(statements, s.Down...)
		}
	}
	return statements
}
